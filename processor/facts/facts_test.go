package facts_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/clients"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/facts"
	"post-publication-combiner/processor/rules"
)

var errInternal = errors.New("internal content fails")

// slowUpstream takes a second for each answer. It has every document in its store, and fails for internal content.
type slowUpstream struct{ internalReads int }

func (*slowUpstream) Stored(context.Context, clients.Caller, model.UUID) (*model.Document, error) {
	time.Sleep(time.Second)
	return model.ParseDocument([]byte(`{"title":"Stored"}`))
}

func (u *slowUpstream) Internal(ctx context.Context, _ clients.Caller, _ model.UUID) (*model.Document, error) {
	u.internalReads++
	select {
	case <-time.After(time.Second):
		return nil, errInternal
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

type refusingPolicy struct{}

func (refusingPolicy) JudgeEvent(context.Context, clients.Caller, []byte) (clients.Decision, error) {
	return clients.Decision{Skip: true}, nil
}

func (refusingPolicy) JudgeDocument(context.Context, clients.Caller, []byte) (clients.Decision, error) {
	return clients.Decision{Skip: true}, nil
}

func TestInternalContentIsReadOnceAndBesideTheStoredContent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		upstream, began := new(slowUpstream), time.Now()
		gatherer := (&facts.Sources{Documents: upstream}).About("id", clients.Caller{})
		defer gatherer.Close()
		gatherer.Find(t.Context(), rules.Need{Fact: rules.StoredContent, InternalNext: true})
		gatherer.Find(t.Context(), rules.Need{Fact: rules.InternalContent})

		assert.Equal(t, "Stored", gatherer.Stored.Value.Text("title"))
		assert.Equal(t, rules.Answer[*model.Document]{Known: true, Err: errInternal}, gatherer.Internal, "a failure is an answer too")
		assert.Equal(t, 1, upstream.internalReads)
		assert.Equal(t, time.Second, time.Since(began))
	})
}

func TestClosingCancelsAReadThatTheRulesNeverNeeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		upstream, began := new(slowUpstream), time.Now()
		gatherer := (&facts.Sources{Documents: upstream, Policy: refusingPolicy{}}).About("id", clients.Caller{})
		question := rules.Question{Filter: rules.MetadataRule, Subject: &model.Document{Raw: []byte(`{}`)}}
		gatherer.Find(t.Context(), rules.Need{Fact: rules.FilterRuling, Question: question, InternalNext: true})
		gatherer.Close()

		assert.Equal(t, 1, upstream.internalReads)
		assert.False(t, gatherer.Internal.Known)
		assert.Zero(t, time.Since(began))
	})
}
