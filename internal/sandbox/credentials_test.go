package sandbox_test

import (
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/sandboxtest"
)

func TestAPutOfACredentialKeepsBlanksTrimsAndDropsAsRancherDoes(t *testing.T) {
	rancher := sandboxtest.Memory(t)
	id := rancher.AddCredential("cc-lab", sandbox.Credential{Driver: "vmwarevsphere", Fields: map[string]string{"vcenter": "vc", "username": "root", "password": "old"}})
	put := func(body string, want int) string {
		t.Helper()
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPut, rancher.URL+"/v3/cloudcredentials/"+id, strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer "+rancher.Token())
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		reply, _ := io.ReadAll(response.Body)
		if response.StatusCode != want {
			t.Fatalf("%s answered %d: %s", body, response.StatusCode, reply)
		}
		return string(reply)
	}
	put(`{"name": "no block"}`, http.StatusUnprocessableEntity)
	reply := put(`{"vmwarevspherecredentialConfig": {"username": "", "password": " hunter2\n", "pasword": "lost"}}`, http.StatusOK)
	if strings.Contains(reply, "hunter2") || !strings.Contains(reply, `"vcenter":"vc"`) {
		t.Errorf("the reply is %s", reply)
	}
	if got := rancher.CredentialFields(id); !maps.Equal(got, map[string]string{"vcenter": "vc", "username": "", "password": "hunter2"}) {
		t.Errorf("the credential holds %v", got)
	}
}
