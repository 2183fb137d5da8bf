# frozen_string_literal: true

require_relative "probes/associations"
require_relative "probes/commands"
require_relative "probes/constants"
require_relative "probes/database"
require_relative "probes/factories"
require_relative "probes/files"
require_relative "probes/loaded_gems"
require_relative "probes/routes"
require_relative "probes/settings"
require_relative "probes/singletons"
require_relative "probes/steps"
require_relative "probes/translations"
require_relative "probes/variables"
require_relative "probes/views"

module ImpactRecorder
  # One probe for each kind of dependency that no executed line shows.
  module Probes
    ALL = [Associations, Commands, Constants, Database, Factories, Files, LoadedGems, Routes, Settings, Singletons,
           Steps, Translations, Variables, Views].freeze

    # The names by which the selector asks whether a probe found its library.
    SIGNALS = { Database => "sql", Factories => "factories", Routes => "routes", Translations => "i18n",
                Views => "templates" }.freeze

    def self.install
      ALL.each { |probe| Libraries.for_probe(SIGNALS.fetch(probe) { probe.name[/\w+\z/].downcase }) { probe.install } }
    end

    # The running test uses the cache `label`, which the block fills if it is empty.
    def self.caching(label, &)
      Native.note(:cache, label)
      filling(label, &)
    end

    # Credits what the block runs to the cache `label` as well. If `quiet`, what it reads is credited to nobody.
    def self.filling(label, quiet: false)
      Native.begin_fill(label, quiet)
      yield
    ensure
      Native.end_fill
    end
  end
end
