# frozen_string_literal: true

require "open3"

module Benches
  # Runs git in a folder.
  module Git
    def self.run(folder, *arguments)
      output, errors, status = Open3.capture3("git", "-C", folder, *arguments)
      raise Error, "git #{arguments.first} failed in #{folder}: #{errors}" unless status.success?

      output
    end
  end
end
