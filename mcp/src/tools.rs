//! The four tools, as the client sees them.

use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::model::{Implementation, ServerCapabilities, ServerConfig};
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler, tool, tool_handler, tool_router};
use tokio::sync::Mutex;

use crate::answers::run::Verdicts;
use crate::answers::select::{Selected, Users};
use crate::answers::why::Explained;
use crate::child::Setting;
use crate::questions::{Run, Select, Who, Why, limit};

const INSTRUCTIONS: &str = "Runs only the Ruby tests that a change can break. After each edit call `run`, with \
    `since` set to the default branch if some of your work is committed. Fix what is in `failures` and `errors`. Before \
    an edit, `who` gives the tests of a method or file. If there is no map, run `impact record` in a shell once.";

type Call = RequestContext<RoleServer>;

pub struct Tools {
    setting: Setting,
    /// Runs take turns, since they share the project's test database.
    turn: Mutex<()>,
}

#[tool_router]
impl Tools {
    pub fn new(setting: Setting) -> Self {
        Self { setting, turn: Mutex::default() }
    }

    /// Lists the tests that the present change can break, with reasons, and the changed code that has no test. Runs nothing.
    #[tool(annotations(read_only_hint = true))]
    async fn select(&self, Parameters(question): Parameters<Select>, call: Call) -> Result<Json<Selected>, String> {
        let output = self.setting.ask(&question.words(), &call).await?;
        Ok(Json(Selected::of(&output.document, limit(question.limit))))
    }

    /// Runs the tests that the present change can break, and says which failures it caused. Skips tests that have passed on the same code.
    #[tool(annotations(read_only_hint = false, destructive_hint = false))]
    async fn run(&self, Parameters(question): Parameters<Run>, call: Call) -> Result<Json<Verdicts>, String> {
        let _turn = call.ct.run_until_cancelled(self.turn.lock()).await.ok_or("the call was cancelled")?;
        let output = self.setting.ask(&self.setting.with_suite(question.words()), &call).await?;
        // The first may have ended when it was idle, or have found no map.
        if !call.ct.is_cancelled() {
            self.setting.start_resident();
        }
        let printed = if question.show_output { output.last_lines } else { Vec::new() };
        Ok(Json(Verdicts::of(&output.document, limit(question.limit), printed)))
    }

    /// Says why a test is, or is not, selected for the present change.
    #[tool(annotations(read_only_hint = true))]
    async fn why(&self, Parameters(question): Parameters<Why>, call: Call) -> Result<Json<Explained>, String> {
        let output = self.setting.ask(&question.words(), &call).await?;
        Ok(Json(Explained::of(&output.document, limit(question.limit))))
    }

    /// Lists the tests that exercise a file, a line, a method, a class or a constant.
    #[tool(annotations(read_only_hint = true))]
    async fn who(&self, Parameters(question): Parameters<Who>, call: Call) -> Result<Json<Users>, String> {
        let output = self.setting.ask(&question.words(), &call).await?;
        Ok(Json(Users::of(&output.document, limit(question.limit))))
    }
}

#[tool_handler]
impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("impact", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }
}
