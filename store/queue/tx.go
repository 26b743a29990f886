package queue

import (
	"crawld/store"
	"crawld/store/internal/sqlconn"
	"crawld/store/poolstate"
	"crawld/store/sitestate"
)

// Tx is one transaction of the daemon's. It wires the parts that do the work. Neither
// its methods nor theirs return errors: after the first failure they do nothing, and
// Write reports it.
type Tx struct {
	*base
	// Outside is whether someone else may have written the main file since the
	// last transaction.
	Outside bool

	Holds     *Holds
	Leases    *Leases
	Timers    *Timers
	Schedules *Schedules
	Pools     poolstate.Tables
	Sites     sitestate.Tables

	memory    *memory
	feed      *sqlconn.Conn
	ledger    *ledger
	counts    *counts
	lanes     *lanes
	crawls    *crawls
	admission *admission
	follower  *follower
	recorder  *recorder
}

// newTx makes each part from those before it.
func (w *Writer) newTx(now store.Time, admit AdmitFunc) *Tx {
	m := w.memory
	b := &base{conn: w.conn, now: now, ids: rowIDs{w.conn, map[string]int64{}}, unadmitted: m.unadmitted}
	tx := &Tx{base: b, memory: m, feed: w.feed, ledger: w.ledger, Pools: poolstate.In(w.conn, now), Sites: sitestate.In(w.conn)}
	tx.counts = &counts{w.conn, map[countKey]int{}}
	tx.lanes = &lanes{b, map[int64]position{}}
	tx.Holds = &Holds{b, m.lifted}
	starts := &crawlStarts{w.conn, map[int64]*store.Input{}}
	tx.crawls = &crawls{b, &m.lookups, &m.met, map[int64]*crawl{}}
	endings := &endings{b, tx.counts, starts, tx.Sites}
	tx.Timers = &Timers{b, tx.lanes, endings}
	tx.admission = &admission{b, admit, tx.counts, tx.lanes, tx.Holds, endings}
	tx.Schedules = &Schedules{b, tx.lanes, endings, tx.admission, w.Recheck}
	tx.Leases = &Leases{b, w.ledger, &m.lookups, &m.intake, tx.lanes, tx.Holds, starts, endings}
	tx.follower = &follower{b, starts, tx.crawls, tx.admission}
	tx.recorder = &recorder{b, w.ledger, &m.lookups, tx.counts, tx.lanes, tx.Holds, tx.crawls, endings, tx.follower}
	return tx
}

func (tx *Tx) begin() {
	version := tx.conn.DataVersion()
	tx.Outside = version != tx.memory.mainVersion
	if tx.Outside {
		tx.memory.mainVersion = version
		tx.unadmitted = true
		tx.memory.met = newMetURLs()
		tx.Sites.DropEndedCookies()
		tx.ledger.check()
		tx.Holds.findLifted()
	}
}

func (tx *Tx) finish() {
	tx.crawls.save()
	if len(tx.ledger.unsaved) > 0 {
		tx.muteTriggers()
		tx.ledger.save()
	}
	tx.lanes.saveHeads()
	tx.counts.save()
	tx.memory.lookups.save()
	if tx.muted {
		tx.conn.Exec("DELETE FROM daemon_writing")
	}
	tx.conn.Exec("COMMIT")
}

// Advance moves jobs toward being due: it takes inbox rows, admits new and edited
// jobs, lets held ones go, wakes those whose time has come and cancels expired ones.
func (tx *Tx) Advance() {
	tx.Holds.releaseLifted()
	tx.takeInbox()
	if tx.unadmitted {
		tx.follower.resumeCrawls()
	}
	tx.admission.admitWaiting()
	if tx.Outside || len(tx.counts.unsaved) > 0 {
		tx.Schedules.noteMissingBatches()
	}
	tx.Timers.Fire()
	merging := tx.memory.lookups.merge()
	tx.More = tx.More || merging
}
