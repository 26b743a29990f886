package main

import (
	"errors"
	"time"

	"crawld/store"
)

type waitCmd struct{}

func (a *app) waitFor(_ *store.DB, _ string, _ time.Duration) error { return errors.ErrUnsupported }
