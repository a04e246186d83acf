//go:build !unix

package store

import "os"

func fileNumber(os.FileInfo) string { return "" }
