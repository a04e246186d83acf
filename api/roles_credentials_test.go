package api_test

import (
	"net/http"

	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/testenv"
)

// credential makes one that a pool in ledger uses.
func (s *roleStage) credential() ([]string, string) {
	cluster := s.unique("cluster")
	id := s.rancher.AddCredential(s.unique("cc"), sandbox.Credential{Driver: "digitalocean"})
	pool := sandbox.Pool{Name: "workers", Kind: "DigitaloceanConfig", ConfigName: "absent"}
	err := s.rancher.AddClusters(sandbox.Cluster{Namespace: "ledger", Name: cluster, Labels: map[string]string{"team": "books"}, Credential: id, Pools: []sandbox.Pool{pool}})
	if err != nil {
		s.T.Fatal(err)
	}
	testenv.Eventually(s.T, "the pool", func() bool { return s.Do("GET", "/pools/ledger/"+cluster+"/workers", nil).Status == http.StatusOK })
	return []string{id}, `{"fields": {"accessToken": "rotated"}}`
}
