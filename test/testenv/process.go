package testenv

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
)

// process is a server that logs to a file in its working directory.
type process struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

// startProcess runs cmd, which gets the fatal signal if the test binary dies first.
func startProcess(cmd *exec.Cmd, fatal syscall.Signal) (*process, error) {
	p := &process{
		cmd:     cmd,
		logPath: filepath.Join(cmd.Dir, filepath.Base(cmd.Path)+".log"),
		exited:  make(chan struct{}),
	}
	log, err := os.Create(p.logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	cancel, err := afterDeath(`kill -"$1" "$2"`, strconv.Itoa(int(fatal)), strconv.Itoa(cmd.Process.Pid))
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	go func() {
		_ = cmd.Wait()
		cancel()
		close(p.exited)
	}()
	return p, nil
}

// await returns once the probe passes. If the process exits or never gets ready, the error holds
// the end of its log.
func (p *process) await(probe func() error) error {
	var err error
	poll(startDeadline, func() bool {
		select {
		case <-p.exited:
			err = errors.New(p.cmd.ProcessState.String())
			return true
		default:
			err = probe()
			return err == nil
		}
	})
	if err == nil {
		return nil
	}
	log, _ := os.ReadFile(p.logPath)
	return fmt.Errorf("starting %s: %w\n%s", p.cmd.Path, err, log[max(0, len(log)-4000):])
}

// stop is safe to repeat.
func (p *process) stop(signal syscall.Signal) {
	_ = p.cmd.Process.Signal(signal)
	<-p.exited
}

// afterDeath has a shell run the script once this process is gone, however it ends. The shell
// waits on a pipe that only this process holds open, which works on macOS as well as Linux.
func afterDeath(script string, args ...string) (cancel func(), err error) {
	cmd := exec.Command("/bin/sh", append([]string{"-c", "read -r _; " + script, "sh"}, args...)...)
	detach(cmd)
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}, nil
}

// FreeAddress gives a loopback host:port that nothing listens on. The port is below the range
// that systems hand to outgoing connections, so it stays free while a server restarts.
func FreeAddress() string {
	var err error
	for range 1000 {
		address := "127.0.0.1:" + strconv.Itoa(12000+rand.IntN(20000))
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			_ = listener.Close()
			return address
		}
	}
	panic(fmt.Sprintf("no free port on loopback: %v", err))
}
