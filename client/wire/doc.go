// Package wire holds the types that Paddock's API sends and takes. The server and the client share them.
package wire
