package document_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/document"
)

func TestFilesAreUnwrappedAndSorted(t *testing.T) {
	const (
		api      = `"apiVersion": "rke-machine-config.cattle.io/v1"`
		manifest = `{` + api + `, "kind": "AzureConfig", "metadata": {"name": "m"}}`
		request  = `{"generateName": "r"}`
		secret   = `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "data": {}}`
	)
	for _, c := range []struct{ name, text, want string }{
		{"nothing", "# none\n---\n", ""},
		{"YAML documents", "---\n# empty\n---\ngenerateName: r\n---\n" + secret + "\n---\nnull\n---\n" + manifest,
			"1 request; 2 skipped v1 Secret s on line 6; 3 manifest AzureConfig"},
		{"JSON lines", request + "\n" + manifest + "\n", "1 request; 2 manifest AzureConfig"},
		{"joined JSON", request + request + "\uFEFF" + request, "1 request; 2 request; 3 request"},
		{"nested arrays", "[[" + request + "], [], null, " + manifest + "]", "1 request; 2 manifest AzureConfig"},
		{"nested lists", `{"apiVersion": "v1", "kind": "List", "items": [{"kind": "List", "items": [` + secret + `]}, ` + manifest + `]}`,
			"1 skipped v1 Secret s on line 1; 2 manifest AzureConfig"},
		{"typed list", `{` + api + `, "kind": "LinodeConfigList", "metadata": {}, "items": [{"region": "x"}]}`, "1 manifest LinodeConfig"},
		{"typed list of others", `{"apiVersion": "v1", "kind": "SecretList", "items": [{"metadata": {"name": "s"}}]}`, "1 skipped v1 Secret s on line 1"},
		{"list of none", "apiVersion: v1\nkind: List\nitems:\n", ""},
		{"a kind that only ends in List", "apiVersion: x/v1\nkind: AllowList\nspec: {}", "1 skipped x/v1 AllowList  on line 1"},
		{"Rancher collection", `{"type": "collection", "links": {}, "data": [` + manifest + `]}`, "1 manifest AzureConfig"},
		{"own reply", `{"items": [{"name": "n", "kind": "AzureConfig", "azureConfig": {}}], "nextCursor": ""}`, "1 request AzureConfig"},
		{"stray items", "generateName: r\nitems: []\n---\nazure_config: {}\ndata: []", "1 request; 2 request"},
		{"manifest without apiVersion", "kind: AzureConfig\nmetadata: {}", "1 manifest AzureConfig"},
		{"manifest without kind", `{` + api + `}`, "1 manifest"},
		{"another group's config", "apiVersion: x/v1\nkind: KubeadmConfig\nmetadata: {name: k}", "1 skipped x/v1 KubeadmConfig k on line 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			documents, skipped, err := document.ReadAll([]byte(c.text))
			if err != nil {
				t.Fatal(err)
			}
			var found []string
			for _, d := range documents {
				kind, _ := d.Node.Get("kind").Scalar()
				sort := map[bool]string{true: "manifest", false: "request"}[d.Manifest]
				found = append(found, strings.TrimSpace(fmt.Sprintf("%d %s %s", d.Index, sort, kind)))
			}
			for _, s := range skipped {
				found = append(found, fmt.Sprintf("%d skipped %s %s %s on line %d", s.Document, s.APIVersion, s.Kind, s.Name, s.Line))
			}
			slices.Sort(found)
			if got := strings.Join(found, "; "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestEveryFaultIsReportedWithItsDocument(t *testing.T) {
	const text = `a: 1
a: 2
---
kind: List
kind: List
items:
- ok: 1
- b: {c: 1, c: 2}
- just text
---
d: "open
`
	documents, _, err := document.ReadAll([]byte(text))
	var got []string
	for _, fault := range faultsOf(t, err) {
		got = append(got, fmt.Sprintf("%d:%d:%s", fault.Document, fault.Line, fault.Pointer))
	}
	if want := []string{"1:2:/a", "2:5:/kind", "3:8:/b/c", "4:9:", "5:11:"}; !slices.Equal(got, want) || documents != nil {
		t.Errorf("got %v and %d documents, want %v and none", got, len(documents), want)
	}
}

func TestBrokenJSONLineNamesItsDocument(t *testing.T) {
	_, _, err := document.ReadAll([]byte("{\"a\": 1}\n{\"a\": 2}\n{\"a\" 3}\n"))
	if got := faultsOf(t, err)[0]; got.Document != 3 || got.Line != 3 {
		t.Errorf("got %v", err)
	}
}

func TestSecondItemsKeyIsNotLost(t *testing.T) {
	_, _, err := document.ReadAll([]byte("items: []\nitems: [{generateName: a}]"))
	if got := faultsOf(t, err)[0]; got.Pointer != "/items" {
		t.Errorf("got %v", err)
	}
}
