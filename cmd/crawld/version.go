package main

import (
	"fmt"
	"runtime"
)

// release is replaced at link time by a packaged build.
var release = "0.1.0-dev"

func version() string { return release }

type versionCmd struct{}

func (versionCmd) Run(a *app) error {
	_, err := fmt.Fprintf(a.stdout, "crawld %s (%s, %s/%s)\n", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
