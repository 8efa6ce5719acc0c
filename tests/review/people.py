"""Scripted reviewers, who join by invitation and use the same requests as Label Studio's own pages."""

import httpx

PASSWORD = "a-long-test-password"


def result(**controls):
    """An annotation's result. A list is a choice, a string is typed text, and a dict is a drawn box."""

    def part(given):
        if isinstance(given, dict):
            return {"type": "rectanglelabels", "value": given}
        if isinstance(given, str):
            return {"type": "textarea", "value": {"text": [given]}}
        return {"type": "choices", "value": {"choices": given}}

    controls = {"done": ["done"]} | controls
    return [{"from_name": name, "to_name": "panel", **part(given)} for name, given in controls.items()]


class ScriptedReviewer(httpx.Client):
    def __init__(self, link, email, password=PASSWORD):
        """Sign up or log in, whichever the page at `link` is for."""
        super().__init__(base_url=httpx.URL(link).join("/"), timeout=120, trust_env=False)
        self.email = email
        self.get(link)
        form = {"email": email, "password": password, "how_find_us": "Other"}
        self.post(link, data=form | {"csrfmiddlewaretoken": self.cookies["csrftoken"]}, follow_redirects=True)
        self.headers["X-CSRFToken"] = self.cookies["csrftoken"]
        self.id = self.get("/api/current-user/whoami").raise_for_status().json()["id"]

    def submit(self, task, seconds=5, **controls):
        annotation = {"result": result(**controls), "lead_time": seconds}
        return self.post(f"/api/tasks/{task}/annotations/", json=annotation).raise_for_status().json()["id"]

    def skip(self, task):
        skip = {"result": [], "was_cancelled": True}
        self.post(f"/api/tasks/{task}/annotations/", json=skip).raise_for_status()

    def work(self, project, judge=lambda key: {}):
        """Empty the queue. `judge` gives the controls to set for a task's key. Returns how many were done."""
        done = 0
        while (reply := self.get(f"/api/projects/{project}/next/")).status_code != 404:
            task = reply.raise_for_status().json()
            self.submit(task["id"], **judge(task["data"]["task"]))
            done += 1
        return done
