package main

type tokenCommands struct{}
