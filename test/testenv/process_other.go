//go:build !unix

package testenv

import "os/exec"

// Servers start only on Unix. These let the package compile elsewhere.

func detach(*exec.Cmd) {}

func dropRoot(*exec.Cmd) error { return nil }
