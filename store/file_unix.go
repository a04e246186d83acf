//go:build unix

package store

import (
	"fmt"
	"os"
	"syscall"
)

func fileNumber(info os.FileInfo) string { return fmt.Sprint(info.Sys().(*syscall.Stat_t).Ino) }
