package inbox

import (
	"crawld/store"
	"crawld/store/internal/tables"
)

// Prune deletes the inbox rows that have become jobs, in short
// transactions. The last one stays, since the daemon finds its place by it.
func Prune(db *store.DB) error {
	for {
		deleted, err := pruneSome(db)
		if err != nil || deleted == 0 {
			return store.Explain(store.InboxPath(db.Path()), err)
		}
	}
}

func pruneSome(db *store.DB) (int64, error) {
	tx, err := db.Inbox.Beginx()
	if err != nil {
		return 0, err
	}
	defer tx.Rollback() //nolint:errcheck // does nothing after Commit
	taken, err := tables.TakenThrough(db.Main, tx)
	if err != nil {
		return 0, err
	}
	result, err := tx.Exec(`DELETE FROM jobs WHERE id < min(?, (SELECT min(id) FROM jobs) + 100000)`, taken)
	if err != nil {
		return 0, err
	}
	deleted, _ := result.RowsAffected()
	return deleted, tx.Commit()
}
