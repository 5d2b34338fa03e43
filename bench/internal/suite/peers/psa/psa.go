// Package psa decides reviews with k8s.io/pod-security-admission, the checks
// that Kubernetes has in hand-written Go. It is a package of its own so that its
// server links nothing else.
package psa

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
)

const maxBody = 16 << 20

// Judge holds Pods to the latest restricted level.
type Judge struct {
	evaluator policy.Evaluator
	buffers   sync.Pool
}

// New returns a judge with the default checks.
func New() (*Judge, error) {
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	return &Judge{evaluator, sync.Pool{New: func() any { return new(bytes.Buffer) }}}, err
}

// Decide returns the reply to a review of a Pod. It decodes the Pod in one pass,
// where an AdmissionReview would take two: the peer is shown at its best.
func (j *Judge) Decide(body []byte) ([]byte, error) {
	var review struct {
		metav1.TypeMeta
		Request struct {
			UID    types.UID   `json:"uid"`
			Object *corev1.Pod `json:"object"`
		} `json:"request"`
	}
	if err := json.Unmarshal(body, &review); err != nil {
		return nil, err
	}
	pod := review.Request.Object
	if pod == nil {
		return nil, errors.New("the review has no object")
	}
	restricted := api.LevelVersion{Level: api.LevelRestricted, Version: api.LatestVersion()}
	result := policy.AggregateCheckResults(j.evaluator.EvaluatePod(restricted, &pod.ObjectMeta, &pod.Spec))
	response := admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: result.Allowed}
	if !result.Allowed {
		response.Result = &metav1.Status{Code: http.StatusForbidden, Message: result.ForbiddenDetail()}
	}
	return json.Marshal(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: &response})
}

// ServeHTTP takes a POST as a review, and any other request as a readiness probe.
func (j *Judge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		return
	}
	body := j.buffers.Get().(*bytes.Buffer)
	defer j.buffers.Put(body)
	body.Reset()
	var reply []byte
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxBody))
	if err == nil {
		reply, err = j.Decide(body.Bytes())
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(reply) // It fails only if the client has gone.
}
