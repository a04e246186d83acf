// Command paddock is Paddock's command-line client.
package main

import (
	"os"

	"github.com/paddock/paddock/cmd/paddock/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
