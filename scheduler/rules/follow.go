package rules

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// external says what becomes of URLs on other sites. The zero value leaves them out.
type external string

const (
	checkExternal  external = "check"
	externalAssets external = "assets"
)

// follow is the column of that name.
type follow struct {
	Subdomains toggle   `json:"subdomains"`
	Nofollow   toggle   `json:"nofollow"`
	External   external `json:"external"`
	DropParams []string `json:"drop_params"`
}

// toggle also takes 0 and 1, which is how SQLite's json_object writes false and true.
type toggle bool

func (t *toggle) UnmarshalJSON(text []byte) error {
	if !slices.Contains([]string{"true", "false", "1", "0"}, string(text)) {
		return errors.New("subdomains and nofollow are true or false")
	}
	*t = string(text) == "true" || string(text) == "1"
	return nil
}

func parseFollow(text string) (f follow, err error) {
	if text == "" {
		return f, nil
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&f); err != nil {
		return f, fmt.Errorf(`follow takes a JSON object with the keys subdomains, nofollow, external and drop_params: %w`, err)
	}
	if f.External != "" && f.External != checkExternal && f.External != externalAssets {
		return f, errors.New(`follow takes "check" or "assets" for external`)
	}
	return f, nil
}
