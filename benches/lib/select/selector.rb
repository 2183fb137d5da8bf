# frozen_string_literal: true

require "json"
require "open3"

module Benches
  # `impact select` in a project that has a recorded map.
  class Selector
    def initialize(impact, project, map: nil, files: false)
      @command = [impact, "select", *(["--map", File.expand_path(map)] if map)]
      @project = project
      @files = files
    end

    def command(edit) = @files ? [*@command, "--files", edit.path] : @command

    # The JSON document for an edit that is in place.
    def selection(edit, *options)
      output, errors, status = Open3.capture3(*command(edit), *options, "--format", "json", chdir: @project)
      raise Error, "impact select failed for #{edit}:\n#{errors}" unless status.success?

      JSON.parse(output)
    end
  end
end
