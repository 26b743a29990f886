package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Secret is a value that the config file never holds.
type Secret struct {
	Value string
	// Source says where Value was found; empty if it was not.
	Source string
}

// APIKey returns FourA's key.
func APIKey() (Secret, error) { return readSecret("FOURA_API_KEY", "foura_api_key") }

// PageToken returns the token that guards the status page.
func PageToken() (Secret, error) { return readSecret("CRAWLD_TOKEN", "crawld_token") }

// readSecret looks in an environment variable, then in a systemd credential.
func readSecret(variable, credential string) (Secret, error) {
	if value := strings.TrimSpace(os.Getenv(variable)); value != "" {
		return Secret{value, variable}, nil
	}
	dir := os.Getenv("CREDENTIALS_DIRECTORY")
	if dir == "" {
		return Secret{}, nil
	}
	text, err := os.ReadFile(filepath.Join(dir, credential))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Secret{}, fmt.Errorf("read the credential %s: %w", credential, err)
	}
	if value := strings.TrimSpace(string(text)); value != "" {
		return Secret{value, "the systemd credential " + credential}, nil
	}
	return Secret{}, nil
}
