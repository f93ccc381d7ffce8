package site

// linkedData is a page as https://schema.org describes it.
type linkedData struct {
	Context     string `json:"@context"`
	Type        string `json:"@type"`
	Name        string `json:"name,omitempty"`
	Headline    string `json:"headline,omitempty"`
	Description string `json:"description,omitempty"`
	URL         string `json:"url,omitempty"`
	Image       string `json:"image,omitempty"`
	Language    string `json:"inLanguage"`
	Section     string `json:"articleSection,omitempty"`
	Published   string `json:"datePublished,omitempty"`
	Modified    string `json:"dateModified,omitempty"`
	Author      *party `json:"author,omitempty"`
	Publisher   party  `json:"publisher"`
}

type party struct {
	Type string `json:"@type"`
	Name string `json:"name"`
	URL  string `json:"url,omitempty"`
}

// describe returns a page's JSON-LD. The page's addresses must be absolute.
func (f Frame) describe(page Page, home bool) *linkedData {
	data := &linkedData{
		Context: "https://schema.org", Description: page.Description, URL: page.URL, Image: page.Image, Language: page.Language,
		Publisher: party{"Organization", f.Name, f.Absolute(HomeURL)},
	}
	switch article := page.Article; {
	case home:
		data.Type, data.Name = "WebSite", f.Name
	case article == nil:
		data.Type, data.Name = "CollectionPage", page.Title
	default:
		data.Type, data.Headline = "Article", page.Title
		data.Section = article.Section
		data.Published, data.Modified = instant(article.Published), instant(article.Modified)
		if article.Byline != "" {
			data.Author = &party{Type: "Person", Name: article.Byline}
		}
	}
	return data
}
