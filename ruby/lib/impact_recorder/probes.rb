# frozen_string_literal: true

require_relative "probes/constants"
require_relative "probes/database"
require_relative "probes/factories"
require_relative "probes/files"
require_relative "probes/routes"
require_relative "probes/settings"
require_relative "probes/translations"
require_relative "probes/views"

module ImpactRecorder
  # One probe for each kind of dependency that no executed line shows.
  module Probes
    ALL = [Constants, Database, Factories, Files, Routes, Settings, Translations, Views].freeze

    def self.install = ALL.each(&:install)

    # Credits what the block runs to the cache `label` as well. If `quiet`, what it reads is credited to nobody.
    def self.filling(label, quiet: false)
      Native.begin_fill(label, quiet)
      yield
    ensure
      Native.end_fill
    end
  end
end
