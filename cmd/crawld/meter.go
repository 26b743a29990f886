package main

import (
	"time"

	"github.com/schollz/progressbar/v3"
)

// Away from a terminal, progress is a line this often.
const progressLineEvery = 30 * time.Second

// meter shows how many pages are through: as a bar on a terminal, and else as a line now and then.
type meter struct {
	a        *app
	bar      *progressbar.ProgressBar
	lastLine time.Time
}

func newMeter(a *app) *meter { return &meter{a: a, lastLine: time.Now()} }

// show takes the format and arguments of the line.
func (m *meter) show(through, total int, format string, args ...any) {
	if !isTerminal(m.a.stderr) {
		if time.Since(m.lastLine) >= progressLineEvery {
			m.lastLine = time.Now()
			m.a.tell(format, args...)
		}
		return
	}
	if m.bar == nil {
		m.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(m.a.stderr), progressbar.OptionShowCount(),
			progressbar.OptionShowIts(), progressbar.OptionSetItsString("pages"), progressbar.OptionSetWidth(24),
			progressbar.OptionThrottle(100*time.Millisecond))
	}
	m.bar.ChangeMax(total)
	_ = m.bar.Set(through)
}

func (m *meter) clear() {
	if m.bar != nil {
		_ = m.bar.Clear()
	}
}
