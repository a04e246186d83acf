package core

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/paddock/paddock/client/wire"
)

// Receipt is the answer to a write that had an idempotency key.
type Receipt struct {
	Key       string
	Body      []byte
	ExpiresAt time.Time
}

const defaultKeepKey = 24 * time.Hour

// ReceiptKey is the idempotency key of a write that answers with a T. The zero value is a write without one.
type ReceiptKey[T any] struct {
	key, fingerprint string
}

// receiptBody is stored encrypted, so its fingerprint cannot be used to guess a secret.
type receiptBody[T any] struct {
	Fingerprint string `json:"fingerprint"`
	Outcome     *T     `json:"outcome"`
}

// NewReceiptKey ties a caller's key, which may be empty, to what is to be written.
func NewReceiptKey[T any](caller Caller, key string, request any) (ReceiptKey[T], error) {
	if key == "" {
		return ReceiptKey[T]{}, nil
	}
	if !Printable(key, 255) {
		return ReceiptKey[T]{}, Errorf(wire.CodeUnreadable, "Idempotency-Key must be up to 255 printable characters.")
	}
	identity, err := CanonicalJSON(request)
	if err != nil {
		return ReceiptKey[T]{}, fmt.Errorf("fingerprint the request: %w", err)
	}
	return ReceiptKey[T]{digest([]byte(caller.ID + "\x00" + key)), digest(identity)}, nil
}

// CanonicalJSON sorts the members of objects, which many encoders write in another order each time.
func CanonicalJSON(value any) ([]byte, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	var plain any
	if err := decoder.Decode(&plain); err != nil {
		return nil, err
	}
	return json.Marshal(plain)
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Replay gives the first answer under the key, or nil.
func (k ReceiptKey[T]) Replay(ctx context.Context, r Reader) (*T, error) {
	if k.key == "" {
		return nil, nil
	}
	receipt, err := r.Receipt(ctx, k.key)
	if err != nil || receipt == nil {
		return nil, err
	}
	var body receiptBody[T]
	if err := json.Unmarshal(receipt.Body, &body); err != nil {
		return nil, fmt.Errorf("read a stored answer: %w", err)
	}
	if body.Fingerprint != k.fingerprint {
		return nil, Errorf(wire.CodeKeyReused, "This Idempotency-Key was used for another request. Use a new key for each new request.")
	}
	return body.Outcome, nil
}

// Keep puts the answer in the write's own transaction, for 24 hours if length is 0.
func (k ReceiptKey[T]) Keep(tx *Tx, answer *T, length time.Duration) error {
	if k.key == "" {
		return nil
	}
	body, err := json.Marshal(receiptBody[T]{k.fingerprint, answer})
	tx.Put(Receipt{k.key, body, tx.Now.Add(cmp.Or(length, defaultKeepKey))})
	return err
}
