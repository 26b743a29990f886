package migrations

import (
	"crypto/sha256"
	"fmt"
	"testing"
)

// A database records only the numbers of its migrations, so an edit would never reach it.
func TestReleasedMigrationsAreUnchanged(t *testing.T) {
	for name, want := range map[string]string{
		"0001_form.sql":          "7b1582baabeae2418409ca33b822e63deefcf05b13c6299b94e1f816ba244cec",
		"0002_inbox.sql":         "a8a2dea2e1c22f204a2946d4a618b4c63ff6ecc580774d2e5b9e9ffbb431b30f",
		"0003_crawl.sql":         "c9c9412efc3ab37d9bf23b464324518fb1acdd4e778c421a5442e3be495515e8",
		"0004_edits_crawl.sql":   "5adf725079683c104ebcf6337a265c4f5bae926e8e5c17d416ba8862dfd274b4",
		"0005_reports_crawl.sql": "3885e9b3038e472ca16686b08ddc10514d23dcbc97e70241912b4ed4b8c278e2",
	} {
		text, err := Files.ReadFile(name)
		if got := fmt.Sprintf("%x", sha256.Sum256(text)); err != nil || got != want {
			t.Errorf("%s differs from release 0.1.0 (%v): put the change in a new migration", name, err)
		}
	}
}
