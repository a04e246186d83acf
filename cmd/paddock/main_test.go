package main

import (
	"os/exec"
	"regexp"
	"testing"
)

func TestTheClientLinksNoPartOfTheServer(t *testing.T) {
	packages, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	server := regexp.MustCompile(`(?m)^(\S+/paddock/(store|api|web|internal/app)|k8s.io/client-go|cel.dev/cel-go)(/.*)?$`)
	if linked := server.FindAll(packages, -1); linked != nil {
		t.Errorf("the client links %s", linked)
	}
}
