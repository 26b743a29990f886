// Package config reads crawld's TOML file and its secrets.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// SystemPath is the file that is read, if it exists, when no other is named.
const SystemPath = "/etc/crawld/crawld.toml"

// Config is the whole file. Every key is optional.
type Config struct {
	// Path is the file that was read; empty if there was none.
	Path string `toml:"-"`

	DB              string          `toml:"db"`
	DefaultEndpoint string          `toml:"default_endpoint"`
	Listen          string          `toml:"listen"`
	Notify          string          `toml:"notify"`
	MinFreeDisk     Size            `toml:"min_free_disk"`
	FourA           FourA           `toml:"foura"`
	Direct          Direct          `toml:"direct"`
	Hosts           map[string]Host `toml:"hosts"`
	Retention       Retention       `toml:"retention"`
}

// FourA describes the account. A ceiling of 0 is learned.
type FourA struct {
	BaseURL       string     `toml:"base_url"`
	Share         float64    `toml:"share"`
	CreditsPerDay int        `toml:"credits_per_day"`
	Single        MinutePlan `toml:"single"`
	Proxy         MinutePlan `toml:"proxy"`
	Browser       DayPlan    `toml:"browser"`
	Auto          Auto       `toml:"auto"`
}

// MinutePlan holds the ceilings of single or proxy.
type MinutePlan struct {
	Concurrency int `toml:"concurrency"`
	PerMinute   int `toml:"per_minute"`
}

// DayPlan holds browser's ceilings.
type DayPlan struct {
	Concurrency int `toml:"concurrency"`
	PerDay      int `toml:"per_day"`
}

// Auto bounds the endpoint that spends the other three pools' slots.
type Auto struct {
	Concurrency int    `toml:"concurrency"`
	Path        string `toml:"path"`
}

// Direct governs fetching without FourA.
type Direct struct {
	Concurrency     int      `toml:"concurrency"`
	HostConcurrency int      `toml:"host_concurrency"`
	HostDelay       Duration `toml:"host_delay"`
	Robots          bool     `toml:"robots"`
	UserAgent       string   `toml:"user_agent"`
	AllowPrivate    bool     `toml:"allow_private"`
	MaxBody         Size     `toml:"max_body"`
	Timeout         Duration `toml:"timeout"`
	Proxy           string   `toml:"proxy"`
}

// Host holds one host's own limits. What it leaves out keeps its default.
type Host struct {
	Concurrency *int      `toml:"concurrency"`
	Delay       *Duration `toml:"delay"`
}

// Retention says for how many days things are kept; 0 is for ever.
type Retention struct {
	JobsDays     int `toml:"jobs_days"`
	BodiesDays   int `toml:"bodies_days"`
	AttemptsDays int `toml:"attempts_days"`
}

// Duration is written like "250ms" or "1m30s".
type Duration struct{ time.Duration }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	if d.Duration, err = time.ParseDuration(string(text)); err != nil || d.Duration < 0 {
		return fmt.Errorf(`%q is not a duration such as "250ms" or "2s"`, text)
	}
	return nil
}

// Size is written like "32MiB".
type Size struct{ Bytes int64 }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if s.Bytes = int64(size); err != nil || s.Bytes < 0 {
		return fmt.Errorf(`%q is not a size such as "32MiB"`, text)
	}
	return nil
}

// Default returns the settings of an empty file.
func Default(version string) Config {
	return Config{
		DB:          "crawl.db",
		MinFreeDisk: Size{256 << 20},
		FourA: FourA{
			BaseURL: "https://eu.api.foura.ai/api",
			Share:   1,
			Auto:    Auto{Concurrency: 4, Path: "/auto/"},
		},
		Direct: Direct{
			Concurrency:     128,
			HostConcurrency: 2,
			HostDelay:       Duration{250 * time.Millisecond},
			Robots:          true,
			UserAgent:       "crawld/" + version,
			MaxBody:         Size{32 << 20},
			Timeout:         Duration{time.Minute},
		},
	}
}

// Load reads the file at path, or SystemPath if path is empty and that exists.
// A relative db in the file is relative to the file.
func Load(path, version string) (Config, error) {
	cfg := Default(version)
	named := path != ""
	if !named {
		path = SystemPath
	}
	text, err := os.ReadFile(path)
	if !named && errors.Is(err, fs.ErrNotExist) {
		return cfg, nil
	}
	if err != nil {
		return cfg, fmt.Errorf("read the config: %w", err)
	}
	defaultDB := cfg.DB
	cfg.Path, cfg.DB = path, ""
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil {
		return cfg, fmt.Errorf("%s: %w", path, err)
	}
	decoder := toml.NewDecoder(bytes.NewReader(text))
	if err := decoder.DisallowUnknownFields().Decode(&cfg); err != nil {
		return cfg, fmt.Errorf("%s: %s", path, describe(err, string(text)))
	}
	if cfg.DB == "" {
		cfg.DB = defaultDB
	} else if !filepath.IsAbs(cfg.DB) {
		cfg.DB = filepath.Join(filepath.Dir(path), cfg.DB)
	}
	if err := cfg.validate(); err != nil {
		return cfg, fmt.Errorf("%s: %w", path, err)
	}
	return cfg, nil
}
