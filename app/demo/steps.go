package demo

import (
	"fmt"
	"os"
	"strings"
)

// What to try next, with the samples and with someone's own documents.
const (
	sampleSteps = `Open in a browser (where it asks: user demo, password {key})
  Front page   {url}/fronts/home
  Its draft    {url}/preview/fronts/home
  A page       {url}/pages/guides/floods
  Next edition {url}/preview/pages/guides/floods
  A schedule   {url}/preview/pages/news/night-bus
  For print    {url}/pages/guides/floods/print
  GOV.UK's     {url}/pages/moorings
  Guardian's   {url}/pages/sport/live/round-the-island
  The FT's     {url}/pages/content/5a3b1e00-0000-4000-8000-000000000024
  Search       {url}/find?q=tide
  Console      {url}/console

Try in another terminal
  Publish      {program} publish your.json {flags}
  Export       {program} export {flags}
  What waits   curl -u demo:{key} -G -d edition=draft {url}/admin/content
  The topic    kcat -C -e -b {broker} -t {topic}
  Change feed  curl -u demo:{key} {url}/admin/messages
               {program} tail --from-start {flags}
  Atom feed    curl {url}/feeds/fronts/home.atom
  Sitemap      curl {url}/sitemap.xml
  Recipe feed  curl {url}/recipes/v2/index.json
  Curation     curl {url}/recipes/northern/all/curation.json
  Snapshots    curl -u demo:{key} {url}/admin/snapshots/guides/floods
  Operate      {program} status {flags}
               {program} explain /guides/floods {flags}
               {program} restore-snapshot /news/terns {flags}
               {program} takedown /news/ferry {flags}
               {program} reindex --all {flags}

The scheduled update of the night bus goes live two minutes after the start.` + lastStep

	ownSteps = `Open those in a browser (where it asks: user demo, password {key}), or
  Front page   {url}/fronts/home
  Search       {url}/find
  Console      {url}/console

Try in another terminal
  Publish      {program} publish your.json {flags}
  The topic    kcat -C -e -b {broker} -t {topic}
` + lastStep

	lastStep = "\nNew messages appear below. Ctrl-C stops the demo and removes its files."
)

func (d *demo) filledIn(steps string) string {
	program := os.Args[0]
	if strings.Contains(program, "go-build") {
		program = "go run ."
	}
	return strings.NewReplacer(
		"{url}", d.api.url, "{key}", d.api.key, "{program}", program,
		"{flags}", fmt.Sprintf("--url %s --apiKey %s", d.api.url, d.api.key), "{broker}", d.broker, "{topic}", combinedTopic,
	).Replace(steps)
}
