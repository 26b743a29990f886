package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"crawld/fetcher"
	"crawld/fetcher/weburl"
	"crawld/store"
	"crawld/store/control"
)

// selectionFlags pick the jobs that meet all of them. They are pointers so that
// an empty shell variable does not widen the selection to everything.
type selectionFlags struct {
	Batch   *string `placeholder:"NAME" help:"Only this batch; '' for jobs without one."`
	ID      []int64 `name:"id" placeholder:"N" help:"Only these jobs."`
	Host    *string `placeholder:"HOST" help:"Only this host, with its port unless that is the default."`
	Outcome *string `placeholder:"NAME" enum:"success,application_error,application_fail,client_error,rate_limit,service_error,service_fail,blocked,interrupted" help:"Only jobs whose last outcome is this: ${enum}."`
	Status  *string `placeholder:"CODE" help:"Only jobs whose last HTTP status is one of these, such as 503 or 429,5xx."`
}

var statusForm = regexp.MustCompile(`^[1-9](\d\d|\dx|xx)$`)

func (f selectionFlags) selection() (control.JobSelection, error) {
	s := control.JobSelection{Batch: f.Batch, IDs: f.ID, HostOf: hostOfURL}
	if f.ID != nil && len(f.ID) == 0 {
		return s, usageError(errors.New("--id takes the ids of jobs, such as 12,15"))
	}
	if f.Outcome != nil {
		s.Outcome = *f.Outcome
	}
	if f.Status != nil {
		for status := range strings.SplitSeq(strings.ToLower(*f.Status), ",") {
			if status = strings.TrimSpace(status); !statusForm.MatchString(status) {
				return s, usageError(errors.New("--status takes HTTP statuses, such as 503, 5xx or 429,5xx"))
			}
			s.Statuses = append(s.Statuses, strings.ReplaceAll(status, "x", "?"))
		}
	}
	if f.Host != nil {
		url := *f.Host
		if !strings.Contains(url, "://") {
			url = "https://" + url
		}
		if s.Host = hostOfURL(url); s.Host == "" {
			return s, usageError(errors.New("--host takes a host, such as shop.example or shop.example:8080"))
		}
	}
	return s, nil
}

// hostOfURL is empty for an unusable URL.
func hostOfURL(url string) string {
	settled, _ := weburl.Settle(url)
	return settled.Host
}

type retryCmd struct {
	Jobs     selectionFlags `embed:""`
	State    []store.State  `default:"failed" enum:"failed,cancelled,done" help:"Which ended jobs: any of ${enum}. Fetching a done job again costs again."`
	Endpoint string         `placeholder:"NAME" help:"Move the jobs to this endpoint."`
}

func (c retryCmd) Run(a *app) error {
	selection, err := c.Jobs.selection()
	if err != nil {
		return err
	}
	var endpoint fetcher.Endpoint
	where := ""
	if c.Endpoint != "" {
		if endpoint, err = fetcher.ParseEndpoint(c.Endpoint); err != nil {
			return usageError(err)
		}
		where = fmt.Sprintf(" on %s", endpoint)
	}
	return a.withDB(func(db *store.DB) error {
		queued, err := control.Retry(a.ctx, db, selection, c.State, string(endpoint))
		switch {
		case queued > 0:
			a.tell("Queued %s again%s. %s", counted(queued, "job"), where, daemonNote(db))
		case err == nil:
			a.tell("Queued 0 jobs again: none of those selected is in a state of %v. See --state.", c.State)
		}
		return err
	})
}
