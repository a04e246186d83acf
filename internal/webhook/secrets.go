package webhook

import (
	"encoding/base64"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/access"
)

const (
	minKeyBytes    = 16
	maxSecretBytes = 1024
)

// Secrets are write-only. There are two while one is being rotated.
type Secrets struct {
	Secret         string `json:"secret" doc:"Reads as (secret). Sending that back keeps it."`
	PreviousSecret string `json:"previousSecret,omitempty" doc:"A second secret, during rotation. Beside a new secret, (secret) stands for the one it replaces."`
}

func (s Secrets) all() []string {
	if s.PreviousSecret == "" {
		return []string{s.Secret}
	}
	return []string{s.Secret, s.PreviousSecret}
}

func (s Secrets) masked() Secrets {
	if s.Secret = drivers.Masked; s.PreviousSecret != "" {
		s.PreviousSecret = drivers.Masked
	}
	return s
}

// secretForm is how a scheme's secret is written.
type secretForm struct {
	key func(secret string) []byte
	// advice ends the sentence "secret must be".
	advice string
}

var (
	plainSecret = secretForm{
		func(secret string) []byte { return []byte(secret) },
		"16 to 1024 characters. Make one with: openssl rand -hex 32",
	}
	standardSecret = secretForm{
		func(secret string) []byte {
			key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
			if err != nil {
				return nil
			}
			return key
		},
		"whsec_ and the base64 of 16 or more bytes. Make one with: echo whsec_$(openssl rand -base64 32)",
	}
)

// settle puts the stored secrets in place of masks, and checks the result. Where a mask has nothing
// to stand for, the fault says why with unkept.
func (s *Secrets) settle(stored Secrets, unkept string, form secretForm, found *faults) {
	one := func(field string, secret *string, kept string) {
		// A secret that was read from a file tends to bring its line end along.
		if *secret = strings.TrimSpace(*secret); *secret == drivers.Masked {
			if *secret = kept; kept == "" {
				found.add(field, wire.CodeSecretNeeded, "%s is %s, but %s. Send the secret itself.", field, drivers.Masked, unkept)
				return
			}
		}
		if len(form.key(*secret)) < minKeyBytes || len(*secret) > maxSecretBytes {
			found.add(field, wire.CodeInvalidValue, "%s must be %s", field, form.advice)
		} else if *secret != kept && access.Patterned(form.key(*secret)) {
			found.add(field, wire.CodeInvalidValue, "%s is mostly repeats or runs, and so could be guessed. It must be random, and %s", field, form.advice)
		}
	}
	one("secret", &s.Secret, stored.Secret)
	if s.Secret != stored.Secret {
		stored.PreviousSecret = stored.Secret
	}
	if s.PreviousSecret != "" {
		one("previousSecret", &s.PreviousSecret, stored.PreviousSecret)
	}
}

const noneStored = "none is stored"
