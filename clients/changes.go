package clients

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// Changes is a client of an editing system's list of the drafts that have changed.
type Changes struct {
	service *service
	address string
}

// Changes returns a client of the list at an address, which may have a query of its own.
func (p *Pool) Changes(address string) *Changes {
	return &Changes{&service{name: "draft-changes", client: p.client, timeout: p.timeout, log: p.log}, address}
}

// Since lists the ids of the drafts that have changed since a time. Each id is a UUID or passes IsDraftCode. Since tries once. It
// decodes as it reads, since the list after a long outage may be of any length.
func (c *Changes) Since(ctx context.Context, since time.Time) (ids []string, err error) {
	address, err := url.Parse(c.address)
	if err != nil {
		return nil, errors.New("the address is not a URL") // err may quote a password.
	}
	query := address.Query()
	query.Set("since", strconv.FormatInt(since.UnixMilli(), 10))
	address.RawQuery = query.Encode()

	ctx, cancel := context.WithTimeout(ctx, c.service.timeout)
	defer cancel()
	response, err := c.service.open(ctx, address.String(), nil, Caller{})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, &statusError{status: response.StatusCode}
	}
	var list struct {
		Data *[]changedDraft `json:"data"`
	}
	if err := json.UnmarshalRead(response.Body, &list, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, fmt.Errorf("the answer cannot be read: %w", err)
	} else if list.Data == nil {
		return nil, errors.New("the answer has no data list")
	}
	for _, draft := range *list.Data {
		if draft.id != "" {
			ids = append(ids, draft.id)
		}
	}
	if skipped := len(*list.Data) - len(ids); skipped > 0 {
		c.service.log.Warnf("%d of the changed drafts have neither a UUID nor a code at data.id", skipped)
	}
	return ids, nil
}

// changedDraft is one entry of the list. Its id is "" where the entry is malformed, so that the rest of the list can still be read.
type changedDraft struct{ id string }

func (d *changedDraft) UnmarshalJSON(text []byte) error {
	entry, _ := rawjson.ParseObject(text)
	data, _ := rawjson.ParseObject(entry.Get("data"))
	given := strings.TrimSpace(data.Text("id"))
	if id, isUUID := model.ParseUUID(given); isUUID {
		d.id = string(id)
	} else if IsDraftCode(given) {
		d.id = given
	}
	return nil
}

// IsDraftCode reports whether a text can be an editing system's own id for a draft, such as a Composer code.
// Such a text is safe in an address.
var IsDraftCode = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z_-]{0,127}$`).MatchString
