// Package seal encrypts values for storage, under keys that can be rotated.
//
// A sealed value is a version byte, a key id of 4 bytes, a nonce of 24 bytes, and the
// XChaCha20-Poly1305 ciphertext. Nonces that long can be random for any number of writes.
package seal

import (
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/crypto/chacha20poly1305"
)

const (
	version    = 1
	idSize     = 4
	nonceStart = 1 + idSize
	headerSize = nonceStart + chacha20poly1305.NonceSizeX

	keyAdvice = "make one with: openssl rand -base64 32"
)

// Keyring seals with its newest key and opens with any. It is safe for concurrent use.
type Keyring struct{ keys []key }

type key struct {
	id   [idSize]byte
	aead cipher.AEAD
	// digests is derived from the key, so that no key serves two algorithms.
	digests []byte
}

// UnknownKeyError reports a value sealed by a key that is not in the ring.
type UnknownKeyError struct{ KeyID string }

func (e *UnknownKeyError) Error() string {
	return fmt.Sprintf("the value is encrypted with key %s, which is not configured: add that key to the list", e.KeyID)
}

// GenerateKey makes a key in the form that ParseKeys reads.
func GenerateKey() string {
	secret := make([]byte, chacha20poly1305.KeySize)
	rand.Read(secret)
	return base64.StdEncoding.EncodeToString(secret)
}

// ParseKeys reads base64 keys of 32 bytes, newest first, parted by commas, blanks or line ends.
func ParseKeys(list string) (*Keyring, error) {
	fields := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == '\uFEFF' || unicode.IsSpace(r) })
	if len(fields) == 0 {
		return nil, errors.New("there is no encryption key; " + keyAdvice)
	}
	ring := &Keyring{}
	for i, field := range fields {
		secret, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(field, "="))
		if err != nil {
			return nil, fmt.Errorf("encryption key %d is not base64; %s", i+1, keyAdvice)
		}
		aead, err := chacha20poly1305.NewX(secret)
		if err != nil {
			return nil, fmt.Errorf("encryption key %d holds %d bytes, not 32; %s", i+1, len(secret), keyAdvice)
		}
		id := [idSize]byte(mac(secret, []byte("paddock key id")))
		if ring.find(id) == nil {
			ring.keys = append(ring.keys, key{id, aead, mac(secret, []byte("paddock digests"))})
		}
	}
	return ring, nil
}

func mac(key, data []byte) []byte {
	sum := hmac.New(sha256.New, key)
	sum.Write(data)
	return sum.Sum(nil)
}

// Digest stands for data under the newest key. Nobody without the key can test a guess against it.
func (k *Keyring) Digest(data []byte) string {
	return hex.EncodeToString(mac(k.keys[0].digests, data)[:16])
}

func (k *Keyring) find(id [idSize]byte) cipher.AEAD {
	for _, key := range k.keys {
		if key.id == id {
			return key.aead
		}
	}
	return nil
}

// IDs gives the keys' ids, newest first. An id tells nothing of its key, so it may be logged.
func (k *Keyring) IDs() []string {
	ids := make([]string, len(k.keys))
	for i, key := range k.keys {
		ids[i] = hex.EncodeToString(key.id[:])
	}
	return ids
}

// Seal encrypts with the newest key. The context names where the value is kept, and Open needs
// the same one, so a value copied to another row does not open.
func (k *Keyring) Seal(plain []byte, context string) []byte {
	newest := k.keys[0]
	header := make([]byte, headerSize, headerSize+len(plain)+chacha20poly1305.Overhead)
	header[0] = version
	copy(header[1:], newest.id[:])
	rand.Read(header[nonceStart:])
	return newest.aead.Seal(header, header[nonceStart:], plain, authenticated(header, context))
}

// Open decrypts what Seal made. It gives *UnknownKeyError if the ring lacks the value's key.
func (k *Keyring) Open(sealed []byte, context string) ([]byte, error) {
	id := KeyID(sealed)
	if id == "" {
		return nil, errors.New("the encrypted value is cut short, or in a format that this version does not know")
	}
	aead := k.find([idSize]byte(sealed[1:]))
	if aead == nil {
		return nil, &UnknownKeyError{KeyID: id}
	}
	plain, err := aead.Open(nil, sealed[nonceStart:headerSize], sealed[headerSize:], authenticated(sealed, context))
	if err != nil {
		return nil, errors.New("the encrypted value is damaged, or belongs to another record")
	}
	return plain, nil
}

// KeyID gives the id of the key that sealed a value, or "" if it is not a sealed value.
func KeyID(sealed []byte) string {
	if len(sealed) < headerSize+chacha20poly1305.Overhead || sealed[0] != version {
		return ""
	}
	return hex.EncodeToString(sealed[1:nonceStart])
}

func authenticated(sealed []byte, context string) []byte {
	return slices.Concat(sealed[:nonceStart], []byte(context))
}
