package queue

import (
	"cmp"

	"crawld/store"
	"crawld/store/internal/sqlconn"
	"crawld/store/internal/tables"
)

// storedBody is an ending's link to its body.
type storedBody struct {
	id   int64
	kept bool
	// before is the last successful body of the same request, or 0.
	before int64
	// compared is false the first time that a request succeeds.
	compared, changed bool
}

// versions compares one transaction's bodies with those stored, and stores the new.
type versions struct {
	*base
	lookups *lookups
	known   map[int64]*Version
	rows    *sqlconn.Bulk
}

// currentVersions reads again what the leases knew, since another job may have
// fetched the same page meanwhile, or someone deleted it.
func (rec *recorder) currentVersions(reports []*Report) *versions {
	v := &versions{base: rec.base, lookups: rec.lookups, rows: rec.conn.Bulk(insertBodies)}
	var ids []int64
	for _, report := range reports {
		if report.Ending == nil || report.Ending.Body == nil {
			continue
		}
		if id, found := rec.lookups.inMemory(report.Lease.request.key); found {
			ids = append(ids, id)
		}
		if previous := report.Lease.Previous; previous != nil {
			ids = append(ids, previous.id)
		}
	}
	v.known = readVersions(rec.conn, ids)
	return v
}

// canStore is false for a 304 whose body has gone; that job must fetch again.
func (v *versions) canStore(report *Report) bool {
	body := report.Ending.Body
	if body == nil || !body.NotModified {
		return true
	}
	previous := v.known[report.Lease.Previous.id]
	return previous != nil && (previous.Kept || !body.Keep)
}

func (v *versions) latest(lease *Lease) *Version {
	id, found := v.lookups.inMemory(lease.request.key)
	if !found && lease.Previous != nil {
		id = lease.Previous.id
	}
	if version := v.known[id]; version != nil && version.check == lease.request.check {
		return version
	}
	return nil
}

func (v *versions) store(report *Report, ending *Ending) storedBody {
	lease, body := report.Lease, ending.Body
	switch {
	case body == nil, ending.State != store.Done && !body.Keep:
		return storedBody{}
	case ending.State != store.Done:
		return storedBody{id: v.insert(ending, 0), kept: true}
	case body.NotModified:
		previous := v.known[lease.Previous.id]
		v.revalidate(previous, Validators{cmp.Or(body.ETag, previous.ETag), cmp.Or(body.LastModified, previous.LastModified), previous.URL})
		return storedBody{id: previous.id, before: previous.id, kept: body.Keep, compared: true}
	}
	stored := storedBody{kept: body.Keep}
	if latest := v.latest(lease); latest != nil {
		same := latest.hash == body.hash
		stored.before, stored.compared, stored.changed = latest.id, true, !same
		if same && (latest.Kept || !body.Keep) && !report.Progress.Whole && latest.ContentType == ending.ContentType {
			v.revalidate(latest, body.Validators)
			stored.id = latest.id
			return stored
		}
	}
	stored.id = v.insert(ending, lease.request.check)
	v.lookups.put(lease.request.key, stored.id)
	v.known[stored.id] = &Version{
		Validators: body.Validators, ContentType: ending.ContentType, Kept: body.Keep,
		id: stored.id, check: lease.request.check, hash: body.hash,
	}
	return stored
}

func (v *versions) revalidate(version *Version, with Validators) {
	if version.Validators != with {
		v.rows.Flush() // the row may be of this transaction
		version.Validators = with
		v.conn.Exec(`UPDATE bodies SET etag = ?, last_modified = ?, validator_url = ? WHERE id = ?`,
			sqlconn.OrNull(with.ETag), sqlconn.OrNull(with.LastModified), sqlconn.OrNull(with.URL), version.id)
	}
}

var insertBodies = sqlconn.NewBulkStatement(tables.BodyColumns+", text_size, data, text_data, validator_url", `INSERT INTO bodies ($columns) $rows`)

// insert queues a row of bodies; check is 0 for a failure's body.
func (v *versions) insert(ending *Ending, check int64) int64 {
	id, body := v.ids.next("bodies"), ending.Body
	v.rows.Integer(id).Nonzero(check).Blob(body.hash[:]).Text(body.ETag).Text(body.LastModified).Text(ending.ContentType).
		Integer(int64(body.data.Size)).Integer(sqlconn.Bit(body.isText)).
		IntegerIf(body.text.Data != nil, int64(body.text.Size)).Blob(body.data.Data).Blob(body.text.Data).Text(body.URL)
	return id
}
