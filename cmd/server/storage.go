package main

type storageCommands struct{}
