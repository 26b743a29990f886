package main

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// header starts a Markdown table.
func header(columns ...string) {
	fmt.Println()
	row(columns...)
	fmt.Println(strings.Repeat("|---", len(columns)) + "|")
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func note(format string, args ...any) { fmt.Printf("\n"+format+"\n", args...) }

func count[N int | int64 | float64](n N) string { return humanize.Comma(int64(n)) }

func megabytes(bytes int64) string {
	if bytes == 0 {
		return "?" // the process ended before its first sample
	}
	return humanize.FormatFloat("#,###.#", float64(bytes)/1e6) + " MB"
}

func percent(part, whole float64) string { return fmt.Sprintf("%.1f%%", 100*part/whole) }

func times[N ~int64 | float64](n, base N) string {
	return fmt.Sprintf("%.2f×", float64(n)/float64(base))
}

func cpuEach(used cost, pages int) string {
	return count(used.cpu.Microseconds()/int64(pages)) + " µs"
}

func span(d time.Duration) string {
	if d.Abs() < time.Second {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

// quantile returns the value that the fraction q of values lie below.
func quantile[V cmp.Ordered](values []V, q float64) V {
	return slices.Sorted(slices.Values(values))[min(int(q*float64(len(values))), len(values)-1)]
}

func median[T any, V cmp.Ordered](rounds []T, of func(T) V) V {
	var values []V
	for _, round := range rounds {
		values = append(values, of(round))
	}
	return quantile(values, 0.5)
}

func medianCost(rounds []cost) cost {
	return cost{
		wall:    median(rounds, func(c cost) time.Duration { return c.wall }),
		cpu:     median(rounds, func(c cost) time.Duration { return c.cpu }),
		peak:    median(rounds, func(c cost) int64 { return c.peak }),
		written: median(rounds, func(c cost) int64 { return c.written }),
	}
}

// repeat returns the median cost of as many rounds as -rounds asks for.
func (b *bench) repeat(round func() (cost, error)) (cost, error) {
	costs := make([]cost, b.rounds)
	for i := range costs {
		var err error
		if costs[i], err = round(); err != nil {
			return cost{}, err
		}
	}
	return medianCost(costs), nil
}

func describeMachine() string {
	var kB int64
	_, _ = fmt.Sscan(procField("/proc/meminfo", "MemTotal"), &kB) // 0 if unknown
	return fmt.Sprintf("%d cores of %s, shared with the servers; %d GiB of memory; %s on %s.", runtime.NumCPU(),
		cmp.Or(procField("/proc/cpuinfo", "model name"), "an unnamed CPU"), kB>>20, runtime.Version(), runtime.GOARCH)
}
