package seal_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/seal"
)

// countingKey is the bytes 0 to 31.
const countingKey = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="

func ring(t *testing.T, list string) *seal.Keyring {
	t.Helper()
	keys, err := seal.ParseKeys(list)
	if err != nil {
		t.Fatal(err)
	}
	return keys
}

// The vector was made with libsodium. If this fails, stored values no longer open.
func TestStoredFormatDoesNotChange(t *testing.T) {
	sealed, err := hex.DecodeString("01" + "e9fa21f1" + "404142434445464748494a4b4c4d4e4f5051525354555657" +
		"b5197604bf921c72af87e2ddddf91120317372f5ad4c6c8ef3d78a80bfc256")
	if err != nil {
		t.Fatal(err)
	}
	keys := ring(t, countingKey)
	if plain, err := keys.Open(sealed, "configs/42"); err != nil || string(plain) != "a stored secret" {
		t.Errorf("got %q and %v", plain, err)
	}
	if got := []string{seal.KeyID(sealed), keys.IDs()[0]}; !slices.Equal(got, []string{"e9fa21f1", "e9fa21f1"}) {
		t.Errorf("got ids %v", got)
	}
}

func TestSealedValuesOpenAndNeverRepeat(t *testing.T) {
	keys := ring(t, seal.GenerateKey())
	for _, plain := range [][]byte{nil, []byte("secret"), bytes.Repeat([]byte{0}, 1<<20)} {
		sealed := keys.Seal(plain, "row")
		if got, err := keys.Open(sealed, "row"); err != nil || !bytes.Equal(got, plain) {
			t.Errorf("%d bytes came back as %d, with %v", len(plain), len(got), err)
		}
		if bytes.Equal(sealed, keys.Seal(plain, "row")) {
			t.Errorf("%d bytes were sealed the same way twice", len(plain))
		}
	}
}

func TestChangedOrMovedValuesDoNotOpen(t *testing.T) {
	keys := ring(t, countingKey)
	sealed := keys.Seal([]byte("secret"), "row")
	if _, err := keys.Open(sealed, "other row"); err == nil {
		t.Error("it opened in another context")
	}
	for i := range sealed {
		changed := slices.Clone(sealed)
		changed[i] ^= 1
		if _, err := keys.Open(changed, "row"); err == nil {
			t.Errorf("it opened with byte %d changed", i)
		}
		if _, err := keys.Open(sealed[:i], "row"); err == nil {
			t.Errorf("it opened when cut to %d bytes", i)
		}
	}
}

func TestRotationSealsWithTheNewestKeyAndOpensWithAny(t *testing.T) {
	fresh := seal.GenerateKey()
	before, during, after := ring(t, countingKey), ring(t, fresh+","+countingKey), ring(t, fresh)
	old := before.Seal([]byte("secret"), "row")
	plain, err := during.Open(old, "row")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := after.Open(during.Seal(plain, "row"), "row"); err != nil || string(got) != "secret" {
		t.Errorf("got %q and %v", got, err)
	}
	var unknown *seal.UnknownKeyError
	if _, err := after.Open(old, "row"); !errors.As(err, &unknown) || unknown.KeyID != before.IDs()[0] {
		t.Errorf("got %v, want the old key's id", err)
	}
}

func TestKeyListsAreReadAsPeopleSaveThem(t *testing.T) {
	fresh := seal.GenerateKey()
	want := slices.Concat(ring(t, fresh).IDs(), ring(t, countingKey).IDs())
	for _, form := range []string{"1,2", " 1 , 2 ,\n", "\uFEFF1\r\n2\r\n", "1,2,1"} {
		list := strings.NewReplacer("1", fresh, "2", countingKey).Replace(form)
		if got := ring(t, list).IDs(); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", form, got, want)
		}
	}
}

func TestBadKeysAreRefusedWithoutBeingQuoted(t *testing.T) {
	for list, says := range map[string]string{
		" ,\n":                    "no encryption key",
		"hunter2!":                "key 1 is not base64",
		countingKey + ",hunter22": "key 2 holds 6 bytes",
	} {
		_, err := seal.ParseKeys(list)
		if err == nil {
			t.Fatalf("%q was accepted", list)
		}
		message := err.Error()
		if !strings.Contains(message, says) || !strings.Contains(message, "openssl rand") ||
			strings.Contains(message, "hunter2") || strings.Contains(message, countingKey[:8]) {
			t.Errorf("%q: got %q", list, message)
		}
	}
}
