package access_test

import (
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/access"
)

func TestWeakAdminTokensAreRefusedAndRandomOnesTaken(t *testing.T) {
	for _, weak := range []string{
		"abcd", "k3Vq9xLmZr7Tb2WcHy5", strings.Repeat("a", 64), "abcdefghijklmnopqrstuvwxyz", "123456789012345678901234",
		"passwordpasswordpassword", "changeme-changeme-changeme", strings.Repeat("0123456789abcdef", 3),
	} {
		if access.CheckAdminToken(weak) == nil {
			t.Errorf("%s is taken", weak)
		}
	}
	random, key := rand.NewChaCha8([32]byte{}), make([]byte, 12)
	for range 10_000 {
		_, _ = random.Read(key)
		check(t, access.CheckAdminToken(hex.EncodeToString(key)))
	}
}
