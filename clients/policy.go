package clients

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
)

// Decision is a policy's verdict.
type Decision struct {
	Skip    bool
	Reasons []string
}

// Policy is an Open Policy Agent with two rules.
type Policy struct {
	// Each rule has its own limit and outages, since one can be undefined while the other works.
	events, documents *service
	address           string
}

// Policy returns a client of the agent at an address, or nil where that is empty.
func (p *Pool) Policy(address, contentPath, metadataPath string) *Policy {
	if address == "" {
		return nil
	}
	address = strings.TrimRight(address, "/")
	rule := func(name, path string) *service {
		return p.service(name, address+"/v1/data/"+strings.Trim(path, "/"), policyRequest([]byte("{}"), func(Decision) {}))
	}
	return &Policy{rule("content-policy", contentPath), rule("metadata-policy", metadataPath), address}
}

// JudgeEvent asks the content rule about an event's whole body. It fails as Documents.Get does.
func (p *Policy) JudgeEvent(ctx context.Context, caller Caller, body []byte) (Decision, error) {
	return judge(ctx, p.events, caller, body)
}

// JudgeDocument asks the metadata rule about a document that was read from upstream.
func (p *Policy) JudgeDocument(ctx context.Context, caller Caller, document []byte) (Decision, error) {
	return judge(ctx, p.documents, caller, document)
}

func judge(ctx context.Context, rule *service, caller Caller, input []byte) (decision Decision, err error) {
	caller.Memory = nil // The answer is a few bytes.
	err = rule.call(ctx, caller, policyRequest(input, func(answer Decision) { decision = answer }))
	if ctx.Err() == nil {
		rule.failures.note(caller.TransactionID, err)
	}
	return decision, err
}

func policyRequest(input []byte, take func(Decision)) request {
	return request{id: canaryUUID, body: [][]byte{[]byte(`{"input":`), input, []byte("}")}, accept: func(body []byte) error {
		var answer struct {
			Result struct {
				Skip    *bool    `json:"skip"`
				Reasons []string `json:"reasons"`
			} `json:"result"`
		}
		if body == nil {
			return ErrNoSuchRoute
		}
		if err := json.Unmarshal(body, &answer); err != nil {
			return fmt.Errorf("the answer cannot be read: %w", err)
		}
		if answer.Result.Skip == nil {
			return errors.New("the answer has no result.skip; check the policy's path, and that it has a default")
		}
		take(Decision{*answer.Result.Skip, answer.Result.Reasons})
		return nil
	}}
}

// Check fails while the agent does not answer, or a rule gives no verdicts.
func (p *Policy) Check(ctx context.Context) error {
	if err := errors.Join(p.events.Outage(ctx), p.documents.Outage(ctx)); err != nil {
		return err
	}
	status, err := p.events.status(ctx, p.address+"/health")
	if err == nil && status >= http.StatusInternalServerError {
		err = &statusError{status: status}
	}
	if err != nil {
		return fmt.Errorf("policy agent: %w", err)
	}
	return nil
}

// Revision stands for what the agent has loaded, by its provenance. It is "" where the agent's bundles have no revisions.
func (p *Policy) Revision(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, p.events.timeout)
	defer cancel()
	response, err := p.events.open(ctx, p.events.url+"?provenance=true", []byte(`{"input":{}}`), Caller{})
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var answer struct {
		Provenance struct {
			Revision string `json:"revision"`
			Bundles  map[string]struct {
				Revision string `json:"revision"`
			} `json:"bundles"`
		} `json:"provenance"`
	}
	if err := json.UnmarshalRead(io.LimitReader(response.Body, 1<<20), &answer); err != nil {
		return "", err
	}
	revision := answer.Provenance.Revision
	for _, name := range slices.Sorted(maps.Keys(answer.Provenance.Bundles)) {
		if bundle := answer.Provenance.Bundles[name]; bundle.Revision != "" {
			revision += " " + name + "=" + bundle.Revision
		}
	}
	return strings.TrimSpace(revision), nil
}

// TrialPolicies makes clients of other agents, which count in no metric. It keeps the last, since a dry run asks for it again and again.
func (p *Pool) TrialPolicies(contentPath, metadataPath string) func(address string) *Policy {
	var mu sync.Mutex
	var last struct {
		address string
		policy  *Policy
	}
	return func(address string) *Policy {
		mu.Lock()
		defer mu.Unlock()
		if last.address != address {
			last.address = address
			last.policy = NewPool(p.timeout, p.maxConcurrency, nil, p.log).Policy(address, contentPath, metadataPath)
		}
		return last.policy
	}
}
