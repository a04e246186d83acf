// Command hello gives Build something small to compile.
package main

import "fmt"

func main() { fmt.Println("hello") }
