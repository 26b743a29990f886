package main

import (
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/coreos/go-systemd/v22/journal"
	"github.com/lmittmann/tint"

	"crawld/cmd/internal/plain"
)

// newLogger logs to w: in colour on a terminal, and in the journal's way there.
func newLogger(w io.Writer, level slog.Level) *slog.Logger {
	toJournal := false
	if w == os.Stderr {
		toJournal, _ = journal.StderrIsJournalStream()
	}
	options := &tint.Options{
		Level:      level,
		TimeFormat: time.DateTime,
		NoColor:    !isTerminal(w) || os.Getenv("NO_COLOR") != "",
		ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
			switch {
			case toJournal && attr.Key == slog.TimeKey:
				return slog.Attr{} // the journal has its own
			case toJournal && attr.Key == slog.LevelKey:
				return slog.String(attr.Key, journalPriority(attr.Value))
			case attr.Value.Kind() == slog.KindString:
				return slog.String(attr.Key, plain.Line(attr.Value.String()))
			}
			return attr
		},
	}
	if isTerminal(w) {
		w = overProgress{w}
	}
	return slog.New(tint.NewTextHandler(w, options))
}

// journalPriority gives the prefix by which journalctl -p knows a line's level.
func journalPriority(value slog.Value) string {
	switch level, _ := value.Any().(slog.Level); {
	case level >= slog.LevelError:
		return "<3>"
	case level >= slog.LevelWarn:
		return "<4>"
	case level >= slog.LevelInfo:
		return "<6>"
	}
	return "<7>"
}

// overProgress clears a progress bar's line before it writes.
type overProgress struct{ io.Writer }

func (w overProgress) Write(line []byte) (int, error) {
	_, err := w.Writer.Write(append([]byte("\r\x1b[K"), line...))
	return len(line), err
}
