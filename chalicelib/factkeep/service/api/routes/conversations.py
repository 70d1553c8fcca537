"""Routes for conversations: agents record them and learn from them, and admins read them."""

from factkeep.service.api.routes.projects import PROJECT
from factkeep.service.api.routing import route
from factkeep.service.bootstrap import Service
from factkeep.service.domain.clock import Deadline
from factkeep.service.domain.identity import AgentCaller, ProjectAdmin
from factkeep.service.domain.inputs import Paging
from factkeep.service.domain.messages import NewMessages
from factkeep.service.domain.replies import Progress
from factkeep.service.operations.conversations.browsing import (
    ConversationPage,
    MessagePage,
    OneConversation,
    ThreadFilter,
    UserFilter,
    UserPage,
    conversations_in,
)
from factkeep.service.operations.conversations.extraction import (
    Applied,
    ApplyRequest,
    Extraction,
    ExtractionRequest,
)
from factkeep.service.operations.conversations.recording import Recorded

CONVERSATIONS = f"{PROJECT}/conversations"


@route("POST", "/v1/messages")
def record_messages(
    service: Service, agent: AgentCaller, body: NewMessages, call_id: str | None
) -> Recorded:
    """Record what was said in the caller's thread."""
    return service.recorder.record(agent, body, call_id)


@route("POST", "/v1/extractions", viewer=True)
def start_extraction(service: Service, agent: AgentCaller, body: ExtractionRequest) -> Extraction:
    """A prompt for the user's messages that no extraction has covered yet."""
    return service.extractor.next_piece(agent, body)


@route("POST", "/v1/extractions/apply")
def apply_extraction(service: Service, agent: AgentCaller, body: ApplyRequest) -> Applied:
    """Check a model's reply to that prompt, and save the facts that hold."""
    return service.extractor.apply(agent, body)


@route("GET", f"{CONVERSATIONS}/users", viewer=True)
def list_users_with_messages(service: Service, project: ProjectAdmin, query: Paging) -> UserPage:
    """List the users who have recorded messages."""
    return service.conversations.users(project, query)


@route("GET", CONVERSATIONS, viewer=True)
def list_conversations(
    service: Service, project: ProjectAdmin, query: UserFilter
) -> ConversationPage:
    """List a user's conversations. Each page is in order of time, the latest first."""
    return service.conversations.conversations(project, query)


@route("GET", f"{CONVERSATIONS}/messages", viewer=True)
def list_messages(service: Service, project: ProjectAdmin, query: ThreadFilter) -> MessagePage:
    """List one conversation's messages, in order."""
    return service.conversations.messages(project, query)


@route("POST", f"{CONVERSATIONS}/delete")
def delete_conversation(service: Service, project: ProjectAdmin, body: OneConversation) -> Progress:
    """Forget one conversation's messages. Facts learned from them stay. Repeat until done."""
    service.audit.record(project.admin, "delete_conversation", project.project, user=body.user)
    space = conversations_in(project, body.user)
    return service.message_forgetting.thread(space, body.thread, Deadline())


@route("GET", f"{PROJECT}/facts/{{id}}/messages", viewer=True)
def list_cited_messages(
    service: Service, project: ProjectAdmin, id: str, query: Paging
) -> MessagePage:
    """The messages that a fact was extracted from, in order."""
    return service.conversations.cited(project, id, query)
