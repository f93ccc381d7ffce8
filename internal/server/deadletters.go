package server

import (
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"strconv"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/processor"
)

// lettersBefore is the offset at which a page of dead letters ends.
func lettersBefore(r *http.Request) (int64, error) {
	if !r.URL.Query().Has("before") {
		return math.MaxInt64, nil
	}
	before, err := strconv.ParseInt(r.URL.Query().Get("before"), 10, 64)
	if err != nil || before < 0 {
		return 0, web.Errorf(http.StatusBadRequest, "before is not an offset")
	}
	return before, nil
}

func (s *Server) getDeadLetters(w http.ResponseWriter, r *http.Request) error {
	before, err := lettersBefore(r)
	if err != nil {
		return err
	}
	var answer struct {
		Total   int64                  `json:"total"`
		Letters []processor.DeadLetter `json:"deadLetters"`
	}
	if answer.Letters, answer.Total, err = s.Processor.DeadLetters(r.Context(), before, listLimit); err != nil {
		return err
	}
	return web.JSON(w, http.StatusOK, answer)
}

// Replayed is what became of one dead letter. Error is empty where it went on to be combined.
type Replayed struct {
	processor.Position
	Error string `json:"error,omitempty"`
}

func (s *Server) replayDeadLetters(w http.ResponseWriter, r *http.Request) error {
	var request struct {
		Letters []processor.Position `json:"deadLetters"`
	}
	if err := web.ReadJSON(w, r, maxBodyBytes, &request); err != nil {
		return err
	}
	negative := func(at processor.Position) bool { return at.Partition < 0 || at.Offset < 0 }
	if len(request.Letters) == 0 || len(request.Letters) > listLimit || slices.ContainsFunc(request.Letters, negative) {
		return web.Errorf(http.StatusBadRequest, `choose 1 to %d, as {"deadLetters":[{"partition":0,"offset":7}]}`, listLimit)
	}
	var answer struct {
		Results []Replayed `json:"results"`
	}
	for _, at := range request.Letters {
		result, err := s.replay(r.Context(), at)
		if err != nil {
			return err
		}
		answer.Results = append(answer.Results, result)
	}
	return web.JSON(w, http.StatusOK, answer)
}

func (s *Server) replay(ctx context.Context, at processor.Position) (Replayed, error) {
	problem, err := s.Processor.Replay(ctx, at)
	if errors.Is(err, processor.ErrNoSuchLetter) {
		problem, err = err, nil
	}
	if problem != nil {
		return Replayed{at, problem.Error()}, nil
	}
	return Replayed{Position: at}, err
}
