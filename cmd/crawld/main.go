// Command crawld fetches the URLs that are inserted into its SQLite database,
// as fast as their limits allow and never faster.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/alecthomas/kong"

	"crawld/cmd/internal/plain"
)

type cli struct {
	globals

	Run  runCmd  `cmd:"" group:"Fetching" help:"Run the daemon. It creates and migrates its files."`
	Init initCmd `cmd:"" group:"Fetching" help:"Create or migrate the database and its inbox."`
	Add  addCmd  `cmd:"" group:"Fetching" help:"Queue URLs, lists, CSV or JSON Lines."`
	Wait waitCmd `cmd:"" group:"Fetching" help:"Wait until a batch has ended, beside the running daemon."`

	Status   statusCmd   `cmd:"" group:"Reading" help:"Show each pool against its limits, and why it is not faster."`
	Activity activityCmd `cmd:"" group:"Reading" help:"Show the log of calls."`
	Export   exportCmd   `cmd:"" group:"Reading" help:"Write results as JSON Lines, CSV, WARC, files or Markdown."`

	Retry   retryCmd   `cmd:"" group:"Operating" help:"Queue ended jobs again."`
	Extract extractCmd `cmd:"" group:"Operating" help:"Read a batch's stored pages again for their fields, with no call."`
	Cancel  cancelCmd  `cmd:"" group:"Operating" help:"Cancel jobs that have not ended."`
	Pause   pauseCmd   `cmd:"" group:"Operating" help:"Pause an endpoint, a batch or everything."`
	Resume  resumeCmd  `cmd:"" group:"Operating" help:"Resume an endpoint, a batch, a session or everything."`
	Backup  backupCmd  `cmd:"" group:"Operating" help:"Write one consistent copy, the inbox's rows included."`
	Check   checkCmd   `cmd:"" group:"Operating" help:"Show the paths, key and limits in use, and try a call."`

	Sandbox sandboxCmd `cmd:"" group:"Trying it out" help:"Serve a local stand-in for FourA that enforces a plan."`
	Demo    demoCmd    `cmd:"" group:"Trying it out" help:"Run a mixed batch against the sandbox and show the reports."`
	Version versionCmd `cmd:"" group:"Trying it out" help:"Print the version."`
}

// Exit statuses beside 0 and 1.
const (
	exitUsage      = 2 // bad arguments or config
	exitWorkLeft   = 3 // work is left behind a stop
	exitJobsFailed = 4 // nothing is left, but a job failed, expired or was cancelled
)

// exitError ends the program with a status. A nil err prints nothing.
type exitError struct {
	status int
	err    error
}

func (e exitError) Error() string { return fmt.Sprint(e.err) }
func (e exitError) Unwrap() error { return e.err }

// usageError marks err as a mistake in the arguments or the config.
func usageError(err error) error { return exitError{exitUsage, err} }

func main() {
	os.Exit(run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	var commands cli
	parser := kong.Must(&commands, kong.Name("crawld"), kong.Writers(stdout, stderr),
		kong.Description("Insert URLs into SQLite; crawld fetches them, directly or through FourA, within every limit."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}))
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if err != nil {
		err = usageError(fmt.Errorf("%w (see crawld --help)", err))
	} else {
		err = command.Run(newApp(ctx, commands.globals, stdin, stdout, stderr))
	}
	if err == nil {
		return 0
	}
	exit, hasStatus := errors.AsType[exitError](err)
	if !hasStatus {
		exit = exitError{1, err}
	}
	if exit.err != nil {
		fmt.Fprintln(stderr, "crawld:", plain.Text(err.Error()))
	}
	return exit.status
}
