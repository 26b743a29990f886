package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// cost is what a process used from start to exit.
type cost struct {
	wall, cpu time.Duration
	peak      int64 // resident bytes
	written   int64 // bytes sent to the disk
}

// process is a child that is being measured. cost and err are set once exited is closed.
type process struct {
	cmd     *exec.Cmd
	started time.Time
	stderr  bytes.Buffer
	exited  chan struct{}
	cost    cost
	err     error
}

// command gives the child none of the caller's keys, proxies or crawld settings.
func (b *bench) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.ctx, program, args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func start(cmd *exec.Cmd) (*process, error) {
	p := &process{cmd: cmd, exited: make(chan struct{}), started: time.Now()}
	cmd.Stderr = &p.stderr
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go p.watch()
	return p, nil
}

// watch samples the kernel's high-water mark, because the peak that wait4
// reports starts from the parent's.
func (p *process) watch() {
	defer close(p.exited)
	waited := make(chan error)
	go func() {
		err := p.cmd.Wait()
		p.cost.wall = time.Since(p.started)
		waited <- err
	}()
	for {
		if kB, err := p.counter("status", "VmHWM"); err == nil {
			p.cost.peak = max(p.cost.peak, kB<<10)
		}
		select {
		case <-time.After(min(time.Since(p.started)/20+time.Millisecond, 100*time.Millisecond)):
		case err := <-waited:
			p.cost.cpu = p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
			p.cost.written = 512 * p.cmd.ProcessState.SysUsage().(*syscall.Rusage).Oublock
			if err != nil {
				said := p.stderr.Bytes()
				p.err = fmt.Errorf("%s: %w: %s", p, err, bytes.TrimSpace(said[max(0, len(said)-1500):]))
			}
			return
		}
	}
}

func (p *process) String() string {
	return fmt.Sprintf("%s %.60s", filepath.Base(p.cmd.Path), strings.Join(p.cmd.Args[1:], " "))
}

// counter reads one number from a file of the process's under /proc.
func (p *process) counter(file, name string) (int64, error) {
	value, _, _ := strings.Cut(procField(fmt.Sprintf("/proc/%d/%s", p.cmd.Process.Pid, file), name), " ")
	return strconv.ParseInt(value, 10, 64)
}

// procField returns the value on the first "name: value" line of a file, or "".
func procField(path, name string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// cpuSoFar reads the process's CPU clock, which is far finer than the ticks in /proc.
func (p *process) cpuSoFar() (time.Duration, error) {
	const schedulerClock = 2 // as clock_getcpuclockid(3) builds the id
	var used unix.Timespec
	err := unix.ClockGettime(int32(^p.cmd.Process.Pid<<3|schedulerClock), &used)
	return time.Duration(used.Nano()), err
}

func (p *process) wait() (cost, error) {
	<-p.exited
	return p.cost, p.err
}

// stop asks the process to end, and reports an unclean exit.
func (p *process) stop() (cost, error) {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has ended
	defer time.AfterFunc(time.Minute, p.kill).Stop()
	return p.wait()
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended
	<-p.exited
}

// patience bounds each wait for a running process to do something.
const patience = 3 * time.Minute

// until polls done while the process lives, less often as time passes.
func (p *process) until(what string, done func() (bool, error)) error {
	for begun := time.Now(); time.Since(begun) < patience; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-p.exited:
			return errors.Join(fmt.Errorf("%s ended before %s", p, what), p.err)
		case <-time.After(min(time.Since(begun)/50+time.Millisecond, 50*time.Millisecond)):
		}
	}
	return fmt.Errorf("waited %v for %s", patience, what)
}

func measure(cmd *exec.Cmd) (cost, error) {
	p, err := start(cmd)
	if err != nil {
		return cost{}, err
	}
	return p.wait()
}

func run(cmd *exec.Cmd) error {
	_, err := measure(cmd)
	return err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
