package demo

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// clientHint gives a line that runs the client from wherever the demo was started. server is this program's path.
func clientHint(server string) string {
	folder, name := filepath.Split(server)
	// A release has the two side by side, with the same ending.
	if ending, isRelease := strings.CutPrefix(name, "paddock-server"); isRelease {
		if client, err := exec.LookPath(filepath.Join(folder, "paddock"+ending)); err == nil {
			return shellWord(client) + " get"
		}
	}
	if _, err := os.Stat("cmd/paddock/main.go"); err == nil {
		return "go run ./cmd/paddock get"
	}
	if _, err := exec.LookPath("paddock"); err == nil {
		return "paddock get"
	}
	return "paddock get    # once you have put it on PATH: it is in the same release as this server"
}

func shellWord(path string) string {
	if strings.ContainsAny(path, " \t\n'\"$&|;<>()*?[]{}#~!`") {
		return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	return path
}
