package machineconfig

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"
)

const defaultKeepKey = 24 * time.Hour

// receiptKey is a write's idempotency key. The zero value is a write without one.
type receiptKey struct {
	key, fingerprint string
}

// receiptBody is stored encrypted, so its fingerprint cannot be used to guess a secret.
type receiptBody struct {
	Fingerprint string  `json:"fingerprint"`
	Outcome     Outcome `json:"outcome"`
}

func newReceiptKey(caller Caller, options Options, op operation) (receiptKey, error) {
	if options.IdempotencyKey == "" || options.DryRun {
		return receiptKey{}, nil
	}
	// Consent, overrides and waits may differ in a retry. What is to be written may not.
	identity, err := canonicalJSON([]any{op.identity, options.KeepNames, options.Orphan})
	if err != nil {
		return receiptKey{}, fmt.Errorf("fingerprint the request: %w", err)
	}
	return receiptKey{digest([]byte(caller.ID + "\x00" + options.IdempotencyKey)), digest(identity)}, nil
}

// canonicalJSON sorts the members of objects, which many encoders write in another order each time.
func canonicalJSON(value any) ([]byte, error) {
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

// replay gives the first answer under the key, or nil.
func (k receiptKey) replay(ctx context.Context, r Reader) (*Outcome, error) {
	if k.key == "" {
		return nil, nil
	}
	receipt, err := r.Receipt(ctx, k.key)
	if err != nil || receipt == nil {
		return nil, err
	}
	var body receiptBody
	if err := json.Unmarshal(receipt.Body, &body); err != nil {
		return nil, fmt.Errorf("read a stored answer: %w", err)
	}
	if body.Fingerprint != k.fingerprint {
		return nil, Errorf(KeyReused, "This Idempotency-Key was used for another request. Use a new key for each new request.")
	}
	body.Outcome.Replayed = true
	return &body.Outcome, nil
}

// keep adds the answer to the batch, so that both are committed or neither.
func (k receiptKey) keep(w *writing) error {
	if k.key == "" {
		return nil
	}
	body, err := json.Marshal(receiptBody{k.fingerprint, w.outcome})
	w.batch.Receipts = append(w.batch.Receipts, Receipt{k.key, body, w.now.Add(cmp.Or(w.options.KeepKey, defaultKeepKey))})
	return err
}
