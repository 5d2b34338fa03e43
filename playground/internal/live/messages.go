package live

type hello struct {
	Type      string `json:"type"`
	Version   int    `json:"version"`
	Watching  string `json:"watching,omitempty"`
	Following string `json:"following,omitempty"`
}

type filesMessage struct {
	Type       string   `json:"type"`
	Names      []string `json:"names"`
	Policies   string   `json:"policies"`
	Resources  string   `json:"resources"`
	Exceptions string   `json:"exceptions"`
	Problems   []string `json:"problems"`
}

type decisionMessage struct {
	Type string `json:"type"`
	Line string `json:"line"`
}

type droppedMessage struct {
	Type  string `json:"type"`
	Count int    `json:"count"`
}
