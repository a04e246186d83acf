package access

import (
	"errors"
	"strings"
)

const (
	minAdminTokenLength = 20
	// minSurprises is low enough that 16 random hex digits all but never fall short of it.
	minSurprises = 11
)

// CheckAdminToken says what is wrong with a token that someone has chosen, and quotes none of it.
func CheckAdminToken(token string) error {
	const advice = "make one with `openssl rand -hex 24`, or unset it and run `paddock-server admin-token`"
	switch {
	case strings.ContainsAny(token, "\r\n"):
		return errors.New("has several lines, and so could never be sent: keep only the token")
	case len(token) < minAdminTokenLength:
		return errors.New("has fewer than 20 characters, and so could be guessed: " + advice)
	case Patterned([]byte(token)):
		return errors.New("is mostly repeats or runs such as 1234, and so could be guessed: " + advice)
	}
	return nil
}

// Patterned reports whether a secret owes its length to repeats and runs. It counts the bytes that
// neither repeat an earlier pair nor go on by the step before them.
func Patterned(secret []byte) bool {
	surprises, seen := min(len(secret), 1), map[[2]byte]bool{}
	for i := 1; i < len(secret); i++ {
		pair := [2]byte{secret[i-1], secret[i]}
		inRun := i > 1 && secret[i]-secret[i-1] == secret[i-1]-secret[i-2]
		if !seen[pair] && !inRun {
			surprises++
		}
		seen[pair] = true
	}
	return surprises < minSurprises
}
