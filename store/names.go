package store

import (
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"

	"crawld/migrations"
)

// creation matches the start of a statement that makes something, up to the end of its name.
var creation = regexp.MustCompile("(?im)^CREATE\\s+(?:UNIQUE\\s+)?(TABLE|VIEW|INDEX|TRIGGER)\\s+(?:IF\\s+NOT\\s+EXISTS\\s+)?([\"'`\\[]?\\w+[\"'`\\]]?)")

// createdBy returns the names of the tables and views that migrations make.
func createdBy(files []string) (names []string, err error) {
	for _, file := range files {
		text, err := fs.ReadFile(migrations.Files, file)
		if err != nil {
			return nil, err
		}
		for _, match := range creation.FindAllStringSubmatch(string(text), -1) {
			if match[1] == "TABLE" || match[1] == "VIEW" {
				names = append(names, match[2])
			}
		}
	}
	return names, nil
}

// usersObject is a table or view that someone has added to the file.
type usersObject struct{ Type, Name string }

// freeNames renames the user's tables and views whose names the pending migrations need,
// all or none. Their other views and triggers follow the new names.
func freeNames(db *sqlx.DB, path string, applied, pending []string, progress Progress) error {
	ours, err := createdBy(applied)
	if err != nil {
		return err
	}
	needed, err := createdBy(pending)
	if err != nil {
		return err
	}
	tx, err := db.Beginx()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after a commit
	var objects []usersObject
	if err := tx.Select(&objects, `SELECT type, name FROM sqlite_schema WHERE type IN ('table', 'view')`); err != nil {
		return err
	}
	taken := func(name string) bool {
		return slices.ContainsFunc(objects, func(o usersObject) bool { return strings.EqualFold(o.Name, name) })
	}
	var renamed [][2]string
	for _, object := range objects {
		name := strings.ToLower(object.Name)
		if !slices.Contains(needed, name) || slices.Contains(ours, name) {
			continue
		}
		to := "my_" + name
		for taken(to) {
			to = "my_" + to
		}
		if err := object.rename(tx, to); err != nil {
			return fmt.Errorf("this release needs the name of your %s %s, and could not rename that: %w; rename or drop it", object.Type, name, err)
		}
		renamed = append(renamed, [2]string{name, to})
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	for _, names := range renamed {
		progress.Renamed(path, names[0], names[1])
	}
	return nil
}

func (o usersObject) rename(tx *sqlx.Tx, to string) error {
	rename := "ALTER TABLE " + o.Name + " RENAME TO " + to
	if o.Type == "table" {
		_, err := tx.Exec(rename)
		return err
	}
	// SQLite renames no view, so a table stands in while what refers to it is rewritten.
	var sql string
	var triggers int
	err := tx.QueryRow(`SELECT sql, (SELECT count(*) FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = ?1 COLLATE NOCASE)
		FROM sqlite_schema WHERE type = 'view' AND name = ?1`, o.Name).Scan(&sql, &triggers)
	if err != nil {
		return err
	}
	head := creation.FindString(sql)
	if head == "" || triggers > 0 {
		return fmt.Errorf("the view has %d triggers, or a form that is not known", triggers)
	}
	_, err = tx.Exec(fmt.Sprintf(`CREATE TEMP TABLE columns_of_view AS SELECT * FROM %[1]s LIMIT 0; DROP VIEW %[1]s;
		CREATE TABLE %[1]s AS SELECT * FROM columns_of_view; DROP TABLE columns_of_view; %[2]s; DROP TABLE %[3]s; CREATE VIEW %[3]s%[4]s`,
		o.Name, rename, to, sql[len(head):]))
	return err
}
