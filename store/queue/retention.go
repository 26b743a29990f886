package queue

import "crawld/store/retention"

// Retain takes one step of a pass, and reports whether more may be left.
func (tx *Tx) Retain(pass *retention.Pass) (more bool) { return pass.Step(tx.conn, retainer{tx}) }

// retainer does the Writer's part while a pass deletes rows.
type retainer struct{ tx *Tx }

func (r retainer) MuteTriggers() { r.tx.muteTriggers() }

func (r retainer) FlushLookups() { r.tx.memory.lookups.flush = true }
