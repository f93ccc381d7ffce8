package story

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// Public returns the document as anyone may see it. It returns the same pointer if nothing is cut.
func Public(doc *model.Document) *model.Document {
	switch {
	case doc == nil:
		return nil
	case isUnpublished(topOf(doc)):
		return withoutUnpublishedBlocks(afterUnpublishing(topOf(doc)))
	}
	return withoutUnpublishedBlocks(doc)
}

// withoutUnpublishedBlocks drops a Guardian story's unpublished blocks, and the members that repeat what those blocks hold.
func withoutUnpublishedBlocks(doc *model.Document) *model.Document {
	if doc.Get("blocks") == nil {
		return doc
	}
	blocks := rawjson.ObjectOf(doc.Get("blocks"))
	var cut cutBlocks
	mainIsCut := cut.drops(blocks.Get("main"))
	if mainIsCut {
		blocks = blocks.Without("main")
	}
	cutBefore := len(cut)
	blocks = edited(blocks, "body", cut.published)
	blocks = edited(blocks, "requestedBodyBlocks", func(lists jsontext.Value) jsontext.Value { return eachEdited(lists, cut.published) })
	if len(cut) == 0 {
		return doc
	}
	public := edited(doc.Object, "blocks", func(jsontext.Value) jsontext.Value { return blocks.Append(nil) })
	if mainIsCut {
		public = withoutRepeats(public, "main", "main")
	}
	if len(cut) > cutBefore {
		public = withoutRepeats(public, "body", "body", "bodyText")
	}
	public = edited(public, "atoms", func(kinds jsontext.Value) jsontext.Value { return cut.withoutOwnAtoms(kinds, blocks.Append(nil)) })
	return &model.Document{Raw: public.Append(nil), Object: public}
}

// cutBlocks is the concatenated JSON of the blocks that have been dropped.
type cutBlocks []byte

func (c *cutBlocks) drops(block jsontext.Value) bool {
	unpublished := model.IsUnpublished(rawjson.ObjectOf(block))
	if unpublished {
		*c = append(*c, block...)
	}
	return unpublished
}

// published returns a list without its unpublished blocks, or the same list if there are none. Blocks beyond
// maxElements are dropped unread.
func (c *cutBlocks) published(list jsontext.Value) jsontext.Value {
	before := len(*c)
	blocks := listOf(list)
	if len(blocks) == maxElements {
		*c = append(*c, ' ')
	}
	kept := slices.DeleteFunc(blocks, c.drops)
	if len(*c) == before {
		return list
	}
	return rawjson.Array(kept)
}

// maxAtoms is how many atoms' ids are searched for. Any further atoms are left out.
const maxAtoms = 100

// withoutOwnAtoms drops the atoms that only a dropped block embeds.
func (c *cutBlocks) withoutOwnAtoms(kinds jsontext.Value, kept []byte) jsontext.Value {
	searched := 0
	return eachEdited(kinds, func(atoms jsontext.Value) jsontext.Value {
		return rawjson.Array(slices.DeleteFunc(listOf(atoms), func(atom jsontext.Value) bool {
			id := rawjson.ObjectOf(atom).Get("id")
			searched++
			return searched > maxAtoms || bytes.Contains(*c, id) && !bytes.Contains(kept, id)
		}))
	})
}

// withoutRepeats drops some fields, and the elements with a relation.
func withoutRepeats(doc rawjson.Object, relation string, fields ...string) rawjson.Object {
	doc = edited(doc, "fields", func(value jsontext.Value) jsontext.Value {
		kept := rawjson.ObjectOf(value)
		for _, name := range fields {
			kept = kept.Without(name)
		}
		return kept.Append(nil)
	})
	return edited(doc, "elements", func(list jsontext.Value) jsontext.Value {
		return rawjson.Array(slices.DeleteFunc(listOf(list), func(element jsontext.Value) bool {
			return rawjson.ObjectOf(element).Text("relation") == relation
		}))
	})
}

// edited changes a member, where the object has it.
func edited(object rawjson.Object, name string, edit func(jsontext.Value) jsontext.Value) rawjson.Object {
	if rawjson.IsNull(object.Get(name)) {
		return object
	}
	return object.With(name, edit(object.Get(name)))
}

func eachEdited(value jsontext.Value, edit func(jsontext.Value) jsontext.Value) jsontext.Value {
	object := rawjson.ObjectOf(value)
	for i := range object {
		object[i].Value = edit(object[i].Value)
	}
	return object.Append(nil)
}
