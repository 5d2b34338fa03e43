package kube

import (
	"context"
	"net/http"
	"sync/atomic"
)

// Identity tells Stile's own writes from others'. The zero Identity is ready for use.
type Identity struct {
	username atomic.Pointer[string]
}

// Wrote reports whether a request is the client's. Anyone can take its field manager's name, but not
// its user's, for which the API server is asked once.
func (i *Identity) Wrote(ctx context.Context, client *Client, fieldManager, username string) (bool, error) {
	if fieldManager != Manager {
		return false, nil
	}
	if i.username.Load() == nil {
		var review struct {
			Status struct{ UserInfo struct{ Username string } }
		}
		err := client.Send(ctx, http.MethodPost, "/apis/authentication.k8s.io/v1/selfsubjectreviews", struct{}{}, &review)
		if err != nil {
			return false, err
		}
		i.username.Store(&review.Status.UserInfo.Username)
	}
	return *i.username.Load() == username, nil
}
